//! LU, Cholesky, QR and least squares on the CPU, in Rust alone.
//!
//! ```
//! use ferroblas_solvers::{MatMut, VecMut, solve};
//!
//! let mut a = [2.0, 1.0, 4.0, 4.0];
//! let mut x = [4.0, 12.0];
//! solve(MatMut::row_major(&mut a, 2, 2)?, VecMut::new(&mut x))??;
//! assert_eq!(x, [1.0, 2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Job | In one line | LAPACK's steps |
//! |---|---|---|
//! | A square system | [`solve`] | [`getrf`] and [`getrs`], or [`gesv`] |
//! | A positive definite one | [`posv`] | [`potrf`] and [`potrs`] |
//! | A tall or a wide one | [`least_squares`] | [`geqrf`] and [`unmqr`], or [`gels`] |
//! | The inverse | [`inverse`] | [`getrf`] and [`getri`]; [`trtri`] for a triangle |
//! | The determinant | [`determinant`] | [`getrf`] |
//! | An orthonormal basis | | [`geqrf`] and [`ungqr`] |
//! | Many problems at once | [`batch`] | |
//!
//! Everything works in place, on views with any strides. Factors have LAPACK's format, except that
//! pivots count from zero.
//!
//! A call has two results, hence the `??`. The outer one is an [`Error`] if the arguments do not
//! fit each other, and then nothing has been written. The inner one is an [`Outcome`], which is a
//! [`Breakdown`] if the matrix is singular or not positive definite.
//!
//! As in [`ferroblas_host`], whose threads and settings these routines share, results have the same
//! bits on any number of threads, and a routine that cannot allocate its scratch takes a slower
//! way.

pub mod batch;
mod blocks;
mod cholesky;
mod inverse;
mod jobs;
mod kernels;
mod least_squares;
mod look_ahead;
mod lu;
mod outcome;
mod pivots;
mod qr;
mod reflectors;

pub use cholesky::{posv, potrf, potrs};
pub use ferroblas_types::{
    BatchMut, BatchRef, Diag, Error, Layout, MatMut, MatRef, Op, Result, Scalar, Side, Uplo,
    VecMut, VecRef, c32, c64,
};
pub use inverse::{getri, trtri};
pub use jobs::{determinant, inverse, least_squares, solve};
pub use least_squares::gels;
pub use lu::{gesv, getrf, getrs};
pub use outcome::{Breakdown, Breakdowns, Outcome};
pub use pivots::{Direction, laswp};
pub use qr::geqrf;
pub use reflectors::{ungqr, ungqr as orgqr, unmqr, unmqr as ormqr};

/// For the other ferroblas crates only. Anything here may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::inverse::getri_with;
    pub use crate::least_squares::gels_with;
    pub use crate::lu::{gesv_with, getrf_with, getrs_with};
    pub use crate::pivots::{Pivots, laswp_with};
}
