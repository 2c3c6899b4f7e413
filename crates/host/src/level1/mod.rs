//! Level 1: operations on vectors.

pub(crate) mod paths;
mod reductions;
mod updates;

pub use reductions::*;
pub use updates::*;
