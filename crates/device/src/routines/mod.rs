//! The public methods of a queue. Each checks its shapes, and tells the planner what it is.

pub mod batch;
pub mod differ;
mod enqueue;
mod level1;
mod level2;
mod level3;
mod problem;
mod staged_copy;
mod transfer;
