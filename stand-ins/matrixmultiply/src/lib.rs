//! A stand-in for the crate `matrixmultiply`, from which nalgebra and ndarray get their products.
//!
//! Each function computes `C = alpha A B + beta C`, where A is `m` by `k` and B is `k` by `n`. `rs`
//! and `cs` are a matrix's row and column strides. C is not read if `beta` is zero. Large products
//! run on ferroblas's threads.

use ferroblas_host::{MatMut, MatRef, c32, c64, gemm};

/// What is done to a factor of a complex product.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum CGemmOption {
    /// Nothing.
    Standard,
}

macro_rules! products {
    ($($name:ident($($option:ident),*): $passed:ty as $scalar:ty, |$value:ident| $convert:expr;)+) => {$(
        #[doc = concat!("The product in `", stringify!($scalar), "`.")]
        ///
        /// # Safety
        /// Each matrix lies in one allocation. The entries of C are distinct, and overlap neither
        /// factor.
        #[inline]
        pub unsafe fn $name(
            $($option: CGemmOption,)* m: usize, k: usize, n: usize, alpha: $passed,
            a: *const $passed, rsa: isize, csa: isize, b: *const $passed, rsb: isize, csb: isize,
            beta: $passed, c: *mut $passed, rsc: isize, csc: isize,
        ) {
            let [alpha, beta] = [alpha, beta].map(|$value| $convert);
            // SAFETY: these are the caller's matrices. A complex number has the layout of an array
            // of its two parts.
            let (a, b, c) = unsafe {
                (
                    MatRef::<$scalar>::from_raw_parts(a.cast(), m, k, rsa, csa),
                    MatRef::from_raw_parts(b.cast(), k, n, rsb, csb),
                    MatMut::from_raw_parts(c.cast(), m, n, rsc, csc),
                )
            };
            gemm(alpha, a, b, beta, c).expect("the shapes were made to fit");
        }
    )+};
}

products! {
    sgemm(): f32 as f32, |value| value;
    dgemm(): f64 as f64, |value| value;
    cgemm(_on_a, _on_b): [f32; 2] as c32, |parts| c32::new(parts[0], parts[1]);
    zgemm(_on_a, _on_b): [f64; 2] as c64, |parts| c64::new(parts[0], parts[1]);
}
