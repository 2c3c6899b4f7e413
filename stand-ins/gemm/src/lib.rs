//! A stand-in for the crate `gemm`, from which candle and burn get their products.

pub use ferroblas_host::{c32, c64, f16};

use ferroblas_host::{self as host, Element, MatMut, MatRef, with_threads};
use std::any::{Any, type_name};

/// The threads of a product. They are ferroblas's own, whatever the name says.
#[derive(Clone, Copy, Debug)]
pub enum Parallelism {
    /// The calling thread alone.
    None,
    /// At most this many. Zero stands for ferroblas's default.
    Rayon(usize),
}

/// The multiplications from which a product is worth threads. faer asks for it; ferroblas makes its
/// own choice.
pub fn get_threading_threshold() -> usize {
    48 * 48 * 256
}

/// Computes `dst = alpha dst + beta lhs rhs`, in `f16`, `f32`, `f64`, [`c32`] or [`c64`]. Unlike in
/// BLAS, alpha scales the destination. That is not read unless `read_dst`.
///
/// # Safety
/// `dst` is `m` by `n`, `lhs` is `m` by `k`, and `rhs` is `k` by `n`, with these column and row
/// strides. Each lies in one allocation. The entries of `dst` are distinct, and overlap neither
/// factor.
///
/// # Panics
/// If `T` is another type.
pub unsafe fn gemm<T: 'static>(
    m: usize,
    n: usize,
    k: usize,
    dst: *mut T,
    dst_cs: isize,
    dst_rs: isize,
    read_dst: bool,
    lhs: *const T,
    lhs_cs: isize,
    lhs_rs: isize,
    rhs: *const T,
    rhs_cs: isize,
    rhs_rs: isize,
    alpha: T,
    beta: T,
    conj_dst: bool,
    conj_lhs: bool,
    conj_rhs: bool,
    parallelism: Parallelism,
) {
    let scalars: &dyn Any = &[alpha, beta];
    let threads = match parallelism {
        Parallelism::None => 1,
        Parallelism::Rayon(threads) => threads,
    };
    macro_rules! if_type_is {
        ($($element:ty => $product:expr;)+) => {$(
            if let Some(&[alpha, beta]) = scalars.downcast_ref::<[$element; 2]>() {
                // SAFETY: `T` is this type, and these are the caller's matrices.
                let (lhs, rhs, mut dst) = unsafe {
                    (
                        MatRef::<$element>::from_raw_parts(lhs.cast(), m, k, lhs_rs, lhs_cs),
                        MatRef::<$element>::from_raw_parts(rhs.cast(), k, n, rhs_rs, rhs_cs),
                        MatMut::<$element>::from_raw_parts(dst.cast(), m, n, dst_rs, dst_cs),
                    )
                };
                if read_dst && conj_dst {
                    conjugate(&mut dst);
                }
                let lhs = if conj_lhs { lhs.conj() } else { lhs };
                let rhs = if conj_rhs { rhs.conj() } else { rhs };
                let kept = if read_dst { alpha } else { Default::default() };
                let done = with_threads(threads, || $product(beta.into(), lhs, rhs, kept.into(), dst));
                return done.expect("the shapes were made to fit");
            }
        )+};
    }
    if_type_is! {
        f16 => host::gemm_mixed;
        f32 => host::gemm;
        f64 => host::gemm;
        c32 => host::gemm;
        c64 => host::gemm;
    }
    panic!("gemm does not take {}", type_name::<T>());
}

fn conjugate<T: Element>(matrix: &mut MatMut<T>) {
    for col in 0..matrix.cols() {
        (0..matrix.rows()).for_each(|row| matrix[(row, col)] = matrix[(row, col)].conj());
    }
}
