//! The Level 1 kernels that gain nothing from vector registers if a vector is strided.
//!
//! # Safety
//! Each vector has `n` readable entries. One that is written is writable, and this call's alone.

use crate::simd::native::opaque_address;
use crate::strided::StridedVec;
use core::mem::MaybeUninit;
use ferroblas_types::{Real, Scalar};
use num_traits::Float;

const UNROLL: usize = 4;

/// Calls `step` with the addresses of each pair of entries.
#[inline(always)]
fn for_pairs<T>(
    mut n: usize,
    mut x: StridedVec<T>,
    mut y: StridedVec<T>,
    step: impl Fn(*mut T, *mut T),
) {
    while n >= UNROLL {
        for index in 0..UNROLL {
            step(x.at(index), y.at(index));
        }
        x.ptr = opaque_address(x.at(UNROLL));
        y.ptr = opaque_address(y.at(UNROLL));
        n -= UNROLL;
    }
    for _ in 0..n {
        step(x.ptr, y.ptr);
        x.ptr = opaque_address(x.at(1));
        y.ptr = opaque_address(y.at(1));
    }
}

// Entries are moved as bytes. They then pass through integer registers, which some processors load
// and store more of in a cycle.

#[inline(never)]
pub unsafe fn copy<T>(n: usize, x: StridedVec<T>, y: StridedVec<T>) {
    // SAFETY: these are entries of the two vectors.
    for_pairs(n, x, y, |from, to| unsafe { to.copy_from(from, 1) });
}

#[inline(never)]
pub unsafe fn swap<T>(n: usize, x: StridedVec<T>, y: StridedVec<T>) {
    for_pairs(n, x, y, |first, second| {
        let mut held = MaybeUninit::<T>::uninit();
        // SAFETY: these are entries of the two vectors, and `held` is written before it is read.
        unsafe {
            held.as_mut_ptr().copy_from(first, 1);
            first.copy_from(second, 1);
            second.copy_from(held.as_ptr(), 1);
        }
    });
}

// The next two are bound by their stores. On Zen 3 a fused multiply-add delays those, and a
// separate multiplication and addition do not.

/// For a real type.
#[inline(always)]
pub unsafe fn axpy<T: Scalar>(n: usize, x: StridedVec<T>, y: StridedVec<T>, alpha: T) {
    // SAFETY: these are entries of the two vectors.
    for_pairs(n, x, y, |x, y| unsafe { *y += alpha * *x });
}

/// For a real type.
#[inline(always)]
pub unsafe fn rotate<T: Scalar>(n: usize, x: StridedVec<T>, y: StridedVec<T>, matrix: [T; 4]) {
    let [h11, h12, h21, h22] = matrix;
    // SAFETY: these are entries of the two vectors.
    for_pairs(n, x, y, |x, y| unsafe {
        let (u, v) = (*x, *y);
        *y = h21 * u + h22 * v;
        *x = h11 * u + h12 * v;
    });
}

/// See [`HostKernels::argmax`](crate::table::HostKernels::argmax).
#[inline(always)]
pub unsafe fn argmax<T: Scalar>(n: usize, mut x: StridedVec<T>, sign: T::Real) -> (usize, T::Real) {
    let value_of = |entry: T| {
        let real_size = entry.re().abs();
        sign * if T::IS_COMPLEX { real_size + entry.im().abs() } else { real_size }
    };
    let mut best = T::Real::from_f64(f64::NEG_INFINITY);
    // A new record is rare, so only its group is noted, and that is searched at the end.
    let mut best_group = (0, x);
    let mut index = 0;
    while index < n {
        let mut largest = best;
        let mut take = |nth: usize| {
            // SAFETY: `x` starts at entry `index`, and `nth` is under `n - index`.
            let value = value_of(unsafe { *x.at(nth) });
            largest = if value > largest { value } else { largest };
        };
        if n - index >= UNROLL {
            (0..UNROLL).for_each(&mut take);
        } else {
            (0..n - index).for_each(&mut take);
        }
        if largest > best {
            // Being opaque, this stays a branch, and the next group need not wait for it.
            best_group = (index, StridedVec { ptr: opaque_address(x.ptr), ..x });
            best = largest;
        }
        x.ptr = opaque_address(x.at(UNROLL));
        index += UNROLL;
    }
    let (start, group) = best_group;
    // SAFETY: `group` starts at entry `start`, and `nth` is under `n - start`.
    let is_best = |&nth: &usize| value_of(unsafe { *group.at(nth) }) == best;
    (start + (0..UNROLL.min(n - start)).find(is_best).unwrap_or(0), best)
}
