//! What the kernels share to run down a column.
//!
//! Vectors start at rows that are multiples of their length, whichever row the work starts at. A
//! load then finds all its lanes in one earlier store, and the processor can forward them. The
//! lanes above the first row of the work are left as they are, by a selection.

use ferroblas_host::Scalar;
use ferroblas_kernel::internal::{Floats, Lanes};
use ferroblas_types::Real;
use num_traits::Float;

/// Runs `$body` for each vector from row `$row`, a variable that it advances, up to `$end`. `$mask`
/// is `None` except for a last vector that is not whole.
macro_rules! for_each_vector {
    ($lanes:ident, $row:ident..$end:expr, |$mask:ident| $body:expr) => {{
        while $row + Lanes::<T, S>::LEN <= $end {
            let $mask = None;
            $body;
            $row += Lanes::<T, S>::LEN;
        }
        if $row < $end {
            let $mask = Some($lanes.first($end - $row));
            $body;
            $row += Lanes::<T, S>::LEN;
        }
    }};
}
pub(super) use for_each_vector;

/// The row at which the vector that holds `row` starts.
#[inline(always)]
pub fn vector_start<T: Scalar, S: Floats<T::Real>>(row: usize) -> usize {
    row / Lanes::<T, S>::LEN * Lanes::<T, S>::LEN
}

/// The lanes of the vector at row `start` whose rows are `first` or later.
#[inline(always)]
pub fn rows_from<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    start: usize,
    first: usize,
) -> S::Mask {
    let last_excluded = (first as i32 - start as i32 - 1) as f64;
    lanes.simd.less(lanes.simd.splat(T::Real::from_f64(last_excluded)), lanes.indices())
}

/// `|re| + |im|`, in every lane of each scalar.
#[inline(always)]
pub fn magnitudes<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    v: S::Register,
) -> S::Register {
    let s = lanes.simd;
    let parts = s.abs(v);
    if T::IS_COMPLEX { s.add(parts, s.swap_pairs(parts)) } else { parts }
}

/// The largest lane of a vector that has no NaN.
#[inline(always)]
pub fn largest<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, v: S::Register) -> T::Real {
    let s = lanes.simd;
    let mut numbers = [T::Real::ZERO; 16];
    // SAFETY: no vector has more than 16 lanes.
    unsafe { s.store(numbers.as_mut_ptr(), s.max(v, s.swap_pairs(v))) };
    let mut count = S::LANES;
    while count > 2 {
        count /= 2;
        for pair in 0..count / 2 {
            let [a, b] = [numbers[2 * pair], numbers[2 * pair + count]];
            numbers[2 * pair] = if a > b { a } else { b };
        }
    }
    numbers[0]
}

/// `sum - a * b`, with fused multiply-adds where the instruction set has them.
#[inline(always)]
pub fn minus_product<T: Scalar, S: Floats<T::Real>>(sum: T, a: T, b: T) -> T {
    let step = |sum: T::Real, a: T::Real, b: T::Real| match S::FUSES {
        true => Float::mul_add(-a, b, sum),
        false => sum - a * b,
    };
    let re = step(sum.re(), a.re(), b.re());
    if !T::IS_COMPLEX {
        return T::from_real(re);
    }
    T::from_parts(step(re, -a.im(), b.im()), step(step(sum.im(), a.re(), b.im()), a.im(), b.re()))
}

/// `x` times a real number.
#[inline(always)]
pub fn times_real<T: Scalar>(x: T, factor: T::Real) -> T {
    T::from_parts(x.re() * factor, x.im() * factor)
}
