//! The Fortran BLAS and CBLAS symbols, implemented by [`ferroblas_host`].
//!
//! They have a crate of their own so that no Rust program exports `dgemm_` by accident. To link
//! them into a program, name the crate:
//!
//! ```
//! extern crate ferroblas_abi;
//!
//! unsafe extern "C" {
//!     fn cblas_dgemm(
//!         layout: i32, transa: i32, transb: i32, m: i32, n: i32, k: i32, alpha: f64,
//!         a: *const f64, lda: i32, b: *const f64, ldb: i32, beta: f64, c: *mut f64, ldc: i32,
//!     );
//! }
//! let mut c = 0.0;
//! // SAFETY: each matrix is 1 by 1, and each pointer refers to one `f64`.
//! unsafe { cblas_dgemm(102, 111, 111, 1, 1, 1, 1.0, &2.0, 1, &3.0, 1, 0.0, &mut c, 1) };
//! assert_eq!(c, 6.0);
//! ```
//!
//! Every routine is exported twice: with 32-bit integers (LP64), and with 64-bit integers (ILP64)
//! under a `_64` name. An illegal argument is reported to `xerbla_` or `cblas_xerbla`, which a
//! program may replace. The default handlers print a message and return.
//!
//! The feature `solvers` adds the routines of `ferroblas-solvers`, under LAPACK's names.

mod aliasing;
mod argument;
mod batch;
mod extensions;
#[cfg(feature = "forward")]
mod forward;
mod header;
mod level1;
mod level2;
mod level3;
mod names;
mod openblas;
mod operand;
mod queries;
mod routine;
#[cfg(feature = "solvers")]
mod solvers;
mod support;
mod xerbla;

/// For the other ferroblas crates only. Anything here may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::header::headers;
    pub use crate::names::{THREAD_ALIASES, aliases};
    pub use crate::routine::Symbol;

    /// The symbols of the BLAS routines.
    pub fn blas_symbols() -> impl Iterator<Item = &'static Symbol> {
        use crate::{batch, level1, level2, level3};
        [level1::SYMBOLS, level2::SYMBOLS, level3::SYMBOLS, batch::SYMBOLS]
            .into_iter()
            .flat_map(flattened)
    }

    /// The symbols of the reference's helpers, and of the thread count.
    pub fn support_symbols() -> impl Iterator<Item = &'static Symbol> {
        flattened(crate::support::SYMBOLS)
    }

    /// The symbols of OpenBLAS's and MKL's further routines.
    pub fn extension_symbols() -> impl Iterator<Item = &'static Symbol> {
        crate::extensions::SYMBOLS.into_iter().copied().flat_map(flattened)
    }

    /// The symbols of LAPACK's routines, if they have been built.
    pub fn solver_symbols() -> impl Iterator<Item = &'static Symbol> {
        #[cfg(feature = "solvers")]
        return flattened(crate::solvers::SYMBOLS);
        #[cfg(not(feature = "solvers"))]
        return flattened(&[]);
    }

    fn flattened(symbols: crate::routine::Symbols) -> impl Iterator<Item = &'static Symbol> {
        symbols.iter().copied().flatten().copied().flatten()
    }
}
