//! Level 1 calls whose vectors no pair of views can describe: an output with an increment of zero,
//! or two vectors that share entries.
//!
//! The standard forbids the second, but programs shift a vector within itself with dcopy, because
//! the reference's plain loop gets that right. So both kinds of call go entry by entry, in order.

use crate::argument::Checked;
use crate::operand::{first, fitted};
use ferroblas_counters::internal::as_one_call;
use ferroblas_host::{self as host, ModifiedGivens, Real, Scalar, VecMut, VecRef};

/// A vector as BLAS passes it: its lowest address, and its increment.
type Vector<T> = (*const T, isize);

/// A quick test that is true of most calls. If it is false, the vectors may still be apart.
#[inline(always)]
fn are_far_apart<T>(n: usize, (x, incx): Vector<T>, (y, incy): Vector<T>) -> bool {
    // Unless an increment is negative, this is at least the larger one.
    let increment = incx | incy;
    let reach = n.wrapping_mul(increment as usize).wrapping_mul(size_of::<T>());
    let distance = y.addr().wrapping_sub(x.addr());
    increment >= 0 && distance.wrapping_add(reach) >= reach.wrapping_mul(2)
}

/// Whether an entry of `x` overlaps an entry of `y`, other than by `x` being `y`. Rows of one matrix
/// interleave without that, and LAPACK passes those all the time.
fn share_entries<T>(n: usize, x: Vector<T>, y: Vector<T>) -> bool {
    if n <= 1 || x == y {
        return false;
    }
    let size = size_of::<T>();
    let in_bytes = |(ptr, increment): Vector<T>| (ptr.addr(), increment.unsigned_abs() * size);
    let (dense, sparse) = if x.1.unsigned_abs() <= y.1.unsigned_abs() { (x, y) } else { (y, x) };
    let (dense_start, dense_step) = in_bytes(dense);
    let (sparse_start, sparse_step) = in_bytes(sparse);
    let dense_end = dense_start + (n - 1) * dense_step + size;

    // Only the entries of `sparse` that reach into the span of `dense` matter. With equal steps they
    // all lie alike in it, so the first decides.
    let skipped =
        (dense_start + 1).saturating_sub(sparse_start + size).div_ceil(sparse_step.max(1));
    let candidates = (skipped..n)
        .map(|index| sparse_start + index * sparse_step)
        .take_while(|&address| address < dense_end);
    candidates.take(if dense_step == sparse_step { 1 } else { n }).any(|address| {
        // From the nearest entry of `dense` that starts before this entry's end, to that end.
        let last_byte = address + size - 1;
        (last_byte - dense_start).checked_rem(dense_step).unwrap_or(0) < 2 * size - 1
    })
}

/// The address of entry `index`, counting in the order of the reference's loop.
fn entry<T>(n: usize, (ptr, increment): Vector<T>, index: usize) -> *mut T {
    first(n, ptr, increment).cast_mut().wrapping_offset(increment.wrapping_mul(index as isize))
}

/// Runs `routine` on two vectors, given as their length and addresses. If an output has an
/// increment of zero, or the vectors share entries, it runs on each pair of entries in turn.
#[inline(always)]
pub fn pairwise<T>(
    n: usize,
    x: Vector<T>,
    (y, incy): (*mut T, isize),
    has_zero_increment: bool,
    routine: impl Fn(usize, *mut T, *mut T) -> host::Result,
) -> Checked {
    #[inline(never)]
    fn with_care<T>(
        n: usize,
        x: Vector<T>,
        y: Vector<T>,
        has_zero_increment: bool,
        routine: &dyn Fn(usize, *mut T, *mut T) -> host::Result,
    ) -> Checked {
        if !has_zero_increment && !share_entries(n, x, y) {
            return fitted(routine(n, x.0.cast_mut(), y.0.cast_mut()));
        }
        let each = |index| fitted(routine(1, entry(n, x, index), entry(n, y, index)));
        as_one_call(n, [x.1, y.1], || (0..n).try_for_each(each))
    }
    match !has_zero_increment && are_far_apart(n, x, (y, incy)) {
        true => fitted(routine(n, x.0.cast_mut(), y)),
        // Moving `routine` here keeps what it captures out of memory on the usual path.
        false => with_care(n, x, (y, incy), has_zero_increment, &{ routine }),
    }
}

/// The rotation to apply when `x` is `y`. The reference's rotm stores y last, so its second row
/// decides the result, whichever vector our kernel stores last.
#[cold]
pub fn second_row_twice<R: Real>(rotation: ModifiedGivens<R>) -> ModifiedGivens<R> {
    match (rotation, rotation.entries()) {
        (ModifiedGivens::Identity, _) => rotation,
        (_, [_, _, h21, h22]) => ModifiedGivens::Full { h11: h21, h12: h22, h21, h22 },
    }
}

/// Whether a copy would overwrite some of its source.
#[inline(always)]
pub fn is_shift<T>(n: usize, x: Vector<T>, y: Vector<T>) -> bool {
    !are_far_apart(n, x, y) && share_entries(n, x, y)
}

/// The reference's loop for copy. It is many times as fast as a call for each entry.
///
/// # Safety
/// `x` is readable and `y` is writable, as BLAS requires.
#[inline(never)]
pub unsafe fn copy_in_order<T: Scalar>(n: usize, x: Vector<T>, y: Vector<T>) -> Checked {
    as_one_call(n, [x.1, y.1], || {
        // An empty copy tells the counters the routine and the type.
        fitted(host::copy::<T>(VecRef::new(&[]), VecMut::new(&mut [])))?;
        // The loop is then a `memmove`: it overwrites only entries that it has read.
        let is_move = matches!((x.1, y.1, y.0 < x.0), (1, 1, true) | (-1, -1, false));
        // SAFETY: only the `n` entries of each vector are touched, through raw pointers, which may
        // alias.
        unsafe {
            if is_move {
                y.0.cast_mut().copy_from(x.0, n);
            } else {
                (0..n).for_each(|index| entry(n, y, index).write(entry(n, x, index).read()));
            }
        }
        Ok(())
    })
}
