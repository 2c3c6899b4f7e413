//! Kernels that make one number of a vector.

use super::walk::walk;
use crate::plain;
use crate::simd::native::{Floats, Lanes};
use crate::strided::StridedVec;
use core::ops::Range;
use ferroblas_types::{Real, Scalar};

/// The most entries that a kernel may add up in one run.
///
/// The error of a sum grows with its number of terms, and in `f32` would reach 1% at 2^27 entries.
/// In a run of this length none of a kernel's sums has more than a few thousand terms.
#[inline(always)]
pub fn run_len<T: Scalar>(is_contiguous: bool) -> usize {
    match (size_of::<T::Real>(), is_contiguous) {
        (4, true) => 16 << 10,
        (4, false) => 4 << 10,
        _ => usize::MAX,
    }
}

/// Makes a value of each run of `len` in `range`, and merges those pairwise, in order.
pub fn in_runs<V>(
    range: Range<usize>,
    len: usize,
    value_of: &impl Fn(Range<usize>) -> V,
    merge: fn(V, V) -> V,
) -> V {
    if range.len() <= len {
        return value_of(range);
    }
    let middle = range.start + range.len().div_ceil(len) / 2 * len;
    let first = in_runs(range.start..middle, len, value_of, merge);
    merge(first, in_runs(middle..range.end, len, value_of, merge))
}

/// Adds up four or eight vectors in a tree. It is written out, because a loop over its levels is
/// not unrolled, and then keeps the sums in memory.
#[inline(always)]
fn total<R: Real, S: Floats<R>, const N: usize>(s: S, mut sums: [S::Register; N]) -> S::Register {
    const { assert!(N == 4 || N == 8) };
    for slot in 4..N {
        sums[slot - 4] = s.add(sums[slot - 4], sums[slot]);
    }
    s.add(s.add(sums[0], sums[2]), s.add(sums[1], sums[3]))
}

#[inline(always)]
fn sum_lanes<R: Real, S: Floats<R>, const N: usize>(s: S, sums: [S::Register; N]) -> R {
    let [even, odd] = s.sum_pairs(total(s, sums));
    even + odd
}

#[inline(always)]
pub unsafe fn dot<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
    conjugate: bool,
) -> T {
    // A step has two loads, so four sums just hide the latency of the multiply-add. More would
    // lengthen the final reduction, which only the long vectors below can afford.
    const SUMS: usize = 4;
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let (mut direct, mut crossed) = ([s.zero(); SUMS], [s.zero(); SUMS]);
    let mut n = n;
    let mut x = x;
    let mut y = y;
    if !T::IS_COMPLEX && n >= 32 * len && x.stride == 1 && y.stride == 1 {
        let mut sums = [s.zero(); 2 * SUMS];
        while n >= 2 * SUMS * len {
            for slot in 0..2 * SUMS {
                // SAFETY: both vectors are contiguous, and have `n` entries left, which is at least
                // `2 * SUMS * len`.
                let [u, v] = unsafe {
                    [lanes.load(x.ptr.add(slot * len)), lanes.load(y.ptr.add(slot * len))]
                };
                sums[slot] = s.mul_add(u, v, sums[slot]);
            }
            let step = 2 * SUMS * len;
            (n, x.ptr, y.ptr) = (n - step, x.ptr.wrapping_add(step), y.ptr.wrapping_add(step));
        }
        for slot in 0..SUMS {
            direct[slot] = s.add(sums[slot], sums[SUMS + slot]);
        }
    }
    walk!(lanes, n, [x, y], SUMS, |at| {
        // SAFETY: `x` and `y` have the `n` readable entries that the walk covers.
        let (u, v) = unsafe { (at.load(x), at.load(y)) };
        direct[at.slot] = s.mul_add(u, v, direct[at.slot]);
        if T::IS_COMPLEX {
            crossed[at.slot] = s.mul_add(u, s.swap_pairs(v), crossed[at.slot]);
        }
    });
    lanes.finish_dot(total(s, direct), total(s, crossed), conjugate)
}

/// Enough sums to cover the latency when each step has one load.
const SUMS: usize = 8;

#[inline(always)]
pub unsafe fn asum<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
) -> T::Real {
    let s = lanes.simd;
    let mut sums = [lanes.simd.zero(); SUMS];
    // SAFETY: `x` has the `n` readable entries that the walk covers.
    walk!(lanes, n, [x], SUMS, |at| sums[at.slot] =
        s.add(sums[at.slot], s.abs(unsafe { at.load(x) })));
    sum_lanes(s, sums)
}

/// The limit keeps the squares finite, so that no overflow is signalled for a norm that has none.
#[inline(always)]
pub unsafe fn sum_squares<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    [scale, limit]: [T::Real; 2],
) -> T::Real {
    let s = lanes.simd;
    let mut sums = [lanes.simd.zero(); SUMS];
    let factor = s.splat(scale);
    let limit = s.splat(limit);
    macro_rules! sum {
        ($slots:expr, |$v:ident| $scaled:expr) => {
            walk!(lanes, n, [x], $slots, |at| {
                // SAFETY: `x` has the `n` readable entries that the walk covers.
                let $v = s.abs(unsafe { at.load(x) });
                let size = s.min(limit, $scaled);
                sums[at.slot] = s.mul_add(size, size, sums[at.slot]);
            })
        };
    }
    if scale == T::Real::ONE {
        sum!(SUMS, |v| v)
    } else {
        sum!(2usize, |v| s.mul(v, factor))
    }
    sum_lanes(s, sums)
}

#[inline(always)]
pub unsafe fn argmax<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    sign: T::Real,
) -> (usize, T::Real) {
    let one = T::Real::ONE;
    // With a constant sign, iamax's loop needs one operation fewer.
    // SAFETY: `x` has `n` readable entries, which is all that `largest` needs.
    unsafe { if sign == one { largest(lanes, n, x, one) } else { largest(lanes, n, x, -one) } }
}

/// Finds the largest value of each run of entries, then searches only the run that had the best.
#[inline(always)]
unsafe fn largest<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    sign: T::Real,
) -> (usize, T::Real) {
    const MAXIMA: usize = 4;
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let zero = T::Real::ZERO;
    let lowest = T::Real::from_f64(f64::NEG_INFINITY);
    if x.stride != 1 || n < len {
        // SAFETY: `x` has `n` readable entries.
        return unsafe { plain::argmax(n, x, sign) };
    }

    // The last vector overlaps the one before it, which does no harm to a maximum.
    let signs = s.splat(sign * zero);
    macro_rules! values {
        ($index:expr) => {{
            // SAFETY: `x` is contiguous, and every use of this macro passes an index of at most
            // `n - len`.
            let parts = s.abs(unsafe { lanes.load(x.ptr.add($index)) });
            s.xor(if T::IS_COMPLEX { s.add(parts, s.swap_pairs(parts)) } else { parts }, signs)
        }};
    }
    let mut best = lowest;
    let mut best_start = 0;
    let mut start = 0;
    let mut maxima = [s.splat(lowest); MAXIMA];
    while start < n {
        let mut index = start;
        let end = n.min(start + 64 * len);
        while index + MAXIMA * len <= end {
            for slot in 0..MAXIMA {
                maxima[slot] = s.max(values!(index + slot * len), maxima[slot]);
            }
            index += MAXIMA * len;
        }
        while index < end {
            maxima[0] = s.max(values!(index.min(n - len)), maxima[0]);
            index += len;
        }
        let merged = s.max(s.max(maxima[0], maxima[1]), s.max(maxima[2], maxima[3]));
        let so_far = s.splat(best);
        if s.equal_bits(s.max(merged, so_far), so_far).count_ones() as usize != S::LANES {
            let mut each = [lowest; 16];
            // SAFETY: `each` has 16 elements, and no vector has more lanes.
            unsafe { s.store(each.as_mut_ptr(), s.max(merged, s.swap_pairs(merged))) };
            for pair in 0..S::LANES / 2 {
                best = if each[2 * pair] > best { each[2 * pair] } else { best };
            }
            best_start = start;
        }
        start = end;
    }
    let mut index = best_start;
    let target = s.splat(best);
    while index < n {
        let first = index.min(n - len);
        let found = s.equal_bits(values!(first), target);
        if found != 0 {
            return (first + found.trailing_zeros() as usize / Lanes::<T, S>::PARTS, best);
        }
        index += len;
    }
    (0, lowest)
}
