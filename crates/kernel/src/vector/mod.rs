//! The kernels that make one pass over their data: Levels 1 and 2, and sums of matrices.
//! # Safety
//! The kernels of Level 1 take a length `n`, and some vectors. Each vector must have `n` readable
//! entries. One that the kernel writes must also be writable, and used by no other thread. A
//! kernel's `Lanes` argument proves that its instruction set is available.

mod band;
mod columns;
mod edge;
mod elementwise;
mod gemv;
mod reduce;
mod short_columns;
mod stored;
mod trsv;
mod update;
mod walk;

pub(crate) use band::{band_axpys, band_dots, band_symv};
pub use columns::Columns;
pub use elementwise::Axpby;
pub(crate) use elementwise::{axpby, axpy, copy, multiply, rotate, scale, scale_real, swap};
pub use gemv::{GROUP, Gemv, WINDOW_BYTES};
pub(crate) use gemv::{gemv, symv};
pub(crate) use reduce::{argmax, asum, dot, sum_squares};
pub use reduce::{in_runs, run_len};
pub(crate) use short_columns::{short_gemv, short_ger};
pub use stored::Stored;
pub use trsv::Trsv;
pub(crate) use trsv::trsv;
pub(crate) use update::rank_update;
pub use update::{RankUpdate, Term};
pub(crate) use walk::{Step, walk};
