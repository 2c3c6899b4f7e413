//! Portable SIMD: write a kernel once, and have it run on the best instruction set at hand.
//!
//! A kernel is a function that is generic over a [`Simd`] token. The token makes [`Vector`]s of
//! `f32`, `f64`, `i32`, `u32`, `i64` or `u64`, and [`dispatch!`] compiles the kernel for every
//! instruction set of the target and chooses among them at run time. Nothing here is `unsafe`.
//!
//! ```
//! use ferroblas_kernel::simd::{Simd, dispatch};
//!
//! #[inline(always)]
//! fn softplus_sum<S: Simd>(simd: S, x: &[f32]) -> f32 {
//!     let mut sums = simd.splat(0.0);
//!     for part in x.chunks(simd.lanes::<f32>()) {
//!         let terms = (simd.load_partial(part).exp() + 1.0).ln();
//!         sums += simd.first(part.len()).select(terms, simd.splat(0.0));
//!     }
//!     sums.reduce_sum()
//! }
//!
//! let sum = dispatch!(|simd| softplus_sum(simd, &[0.0; 10]));
//! assert!((sum - 10.0 * 2f32.ln()).abs() < 1e-5);
//! ```
//!
//! **Mark every function and closure between `dispatch!` and an operation `#[inline(always)]`**,
//! and prefer `for` loops to iterator adaptors that take closures. Code that is left out of line
//! is compiled without the instruction set: it is still right, but many times slower.
//!
//! Each lane gets what scalar Rust gives, with integers wrapping, on every instruction set. Only
//! [`mul_add`](Vector::mul_add), the functions that state an error, floating-point sums and
//! products across lanes, and the sign of a NaN or of equal zeros in `min` and `max` may differ.
//!
//! The traits are sealed by private supertraits. Generic code can reach those traits' items, but
//! what is not documented here may change in any release.

mod convert;
mod float;
mod lane;
mod mask;
mod math;
pub(crate) mod native;
mod operators;
mod reduce;
mod token;
mod vector;

#[doc(inline)]
pub use crate::__dispatch as dispatch;
pub use lane::{Float, Integer, Lane};
pub use mask::Mask;
#[cfg(target_arch = "x86_64")]
pub use native::{Avx2, Avx512};
pub use native::{Baseline, ScalarToken as Scalar};
pub use token::Simd;
pub use vector::Vector;
