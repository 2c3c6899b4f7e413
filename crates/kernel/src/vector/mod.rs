//! The kernels that make one pass over their data: Levels 1 and 2, and sums of matrices.
//!
//! Every kernel here is `unsafe` on the same terms: the instruction set is available, the entries
//! that it names are readable, and those that it writes are writable and used by no other thread.

mod columns;
mod edge;
mod elementwise;
mod reduce;
mod solve;
mod sweep;
mod update;
mod walk;

pub use columns::Columns;
pub use elementwise::Combine;
pub(crate) use elementwise::{axpy, combine, multiply, rotate, scale, scale_real, swap};
pub(crate) use reduce::{asum, dot, extreme, sum_squares};
pub use solve::Solve;
pub(crate) use solve::solve;
pub use sweep::{GROUP, Sweep, WINDOW_BYTES};
pub(crate) use sweep::{sweep, symmetric};
pub(crate) use update::update;
pub use update::{Term, Update};
