//! The planner: a pure function from a device's profile and the operands' geometry to a list of
//! launches.
//!
//! It never calls a driver and never times anything. So the same call on the same device always
//! sums in the same order, and plans for any card can be tested without one.

mod cost;
mod elementwise;
mod gemm;
mod gemv;
mod level3;
mod planner;
mod product;
mod realign;
mod reduce;
mod small_gemm;
#[cfg(test)]
mod tests;
mod tma;
mod triangular;
mod vendor;

pub use level3::{Level3, Level3Routine};
pub use planner::{EngineCopy, GemmChoices, Launch, Plan, Planner, Scalars, Step, triangle};
pub use {elementwise::Rotation, triangular::Triangular};
