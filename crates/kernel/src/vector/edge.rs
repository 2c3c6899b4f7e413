//! Masks for the vector of rows in which some columns of a group begin or end. Without cheap masks
//! there are none, and each function here is the plain operation.

use crate::simd::native::{Floats, Lanes};
use crate::strided::Diagonals;
use core::ops::Range;
use ferroblas_types::Scalar;

/// From `row` on, the bits of the lanes that are in `rows`, and of those that column `col` has.
#[inline(always)]
pub fn edge_bits<T: Scalar, S: Floats<T::Real>>(
    Diagonals { first, last }: Diagonals,
    col: usize,
    row: usize,
    rows: Range<usize>,
) -> (u32, u32) {
    static BELOW: [u32; 33] = {
        let (mut bits, mut count) = ([0; 33], 0);
        while count < 32 {
            bits[count + 1] = bits[count] << 1 | 1;
            count += 1;
        }
        bits
    };
    let parts = Lanes::<T, S>::PARTS;
    let before =
        |end: isize| BELOW[(end - row as isize).clamp(0, (32 / parts) as isize) as usize * parts];
    let span = |start: isize, end: isize| before(end) ^ before(start);
    (
        span(rows.start as isize, rows.end as isize),
        span(col as isize + first, col as isize + last + 1),
    )
}

/// The lanes of an edge that any column has, or the one so many before the last.
#[inline(always)]
pub fn mask_of<T: Scalar, S: Floats<T::Real>>(
    s: S,
    edge: Option<(u32, u32)>,
    before_last: Option<usize>,
) -> Option<S::Mask> {
    if !S::MASKS {
        return None;
    }
    let (any, last) = edge?;
    Some(s.mask_of(match before_last {
        Some(count) => any & last >> (count * Lanes::<T, S>::PARTS),
        None => any,
    }))
}

/// Loads the lanes of `mask` or of `prefix`, or all of them.
#[inline(always)]
pub unsafe fn load<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    from: *const T,
    prefix: Option<S::Prefix>,
    mask: Option<S::Mask>,
) -> S::Register {
    // SAFETY: the caller's promise.
    unsafe {
        if S::MASKS
            && let Some(mask) = mask
        {
            return lanes.simd.load_masked(from.cast(), mask);
        }
        lanes.load_some(from, prefix)
    }
}

/// `a * b + sum`, but `sum` outside `mask`: a zero in `a` would make NaN of an infinity in `b`.
#[inline(always)]
pub fn mul_add<T: Scalar, S: Floats<T::Real>>(
    Lanes { simd, .. }: Lanes<T, S>,
    a: S::Register,
    b: S::Register,
    sum: S::Register,
    mask: Option<S::Mask>,
) -> S::Register {
    let result = simd.mul_add(a, b, sum);
    if S::MASKS
        && let Some(mask) = mask
    {
        simd.select(mask, result, sum)
    } else {
        result
    }
}
