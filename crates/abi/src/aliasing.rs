//! Level 1 calls that safe views cannot describe: those whose output has an increment of zero, and
//! those whose two vectors overlap.
//!
//! The standard forbids overlap, but programs do shift a vector within itself with dcopy, because
//! the reference's plain loop gets that right. So both kinds of call are run one entry at a time,
//! in the reference's order.

use crate::argument::Checked;
use crate::operand::{first_entry, infallible, vector, vector_mut};
use ferroblas_counters::internal::as_one_call;
use ferroblas_host::{self as host, ModifiedGivens, Real, Scalar, VecMut, VecRef};

/// A vector as BLAS passes it: its lowest address, and its increment.
type Vector<T> = (*const T, isize);

/// A cheap test that most calls pass: the vectors' address ranges are disjoint. If it fails, the
/// vectors may still share no entry, which [`share_entries`] decides.
#[inline(always)]
fn are_far_apart<T>(n: usize, (x, incx): Vector<T>, (y, incy): Vector<T>) -> bool {
    // The OR is negative if either increment is, and otherwise at least as large as both.
    let increment = incx | incy;
    let span_bytes = n.wrapping_mul(increment as usize).wrapping_mul(size_of::<T>());
    let distance = y.addr().wrapping_sub(x.addr());
    // Tests `|y - x| >= span_bytes` with one unsigned comparison.
    increment >= 0 && distance.wrapping_add(span_bytes) >= span_bytes.wrapping_mul(2)
}

/// Whether an entry of `x` overlaps an entry of `y`. Two identical vectors do not count. Comparing
/// address ranges is not enough: two rows of a matrix interleave without sharing an entry, and
/// LAPACK passes such rows all the time.
fn share_entries<T>(n: usize, x: Vector<T>, y: Vector<T>) -> bool {
    if n <= 1 || x == y {
        return false;
    }
    let size = size_of::<T>();
    let in_bytes = |(ptr, increment): Vector<T>| (ptr.addr(), increment.unsigned_abs() * size);
    // `dense` is the vector with the smaller step.
    let (dense, sparse) = if x.1.unsigned_abs() <= y.1.unsigned_abs() { (x, y) } else { (y, x) };
    let (dense_start, dense_step) = in_bytes(dense);
    let (sparse_start, sparse_step) = in_bytes(sparse);
    let dense_end = dense_start + (n - 1) * dense_step + size;

    // Only the entries of `sparse` that reach into the address range of `dense` can overlap it. If
    // the steps are equal, all of them have the same offset from an entry of `dense`, so testing
    // the first is enough.
    let skipped =
        (dense_start + 1).saturating_sub(sparse_start + size).div_ceil(sparse_step.max(1));
    let candidates = (skipped..n)
        .map(|index| sparse_start + index * sparse_step)
        .take_while(|&address| address < dense_end);
    candidates.take(if dense_step == sparse_step { 1 } else { n }).any(|address| {
        // Find the last entry of `dense` that starts at or before `last_byte`. It overlaps this
        // entry if it starts fewer than `2 * size - 1` bytes before `last_byte`.
        let last_byte = address + size - 1;
        (last_byte - dense_start).checked_rem(dense_step).unwrap_or(0) < 2 * size - 1
    })
}

/// The address of entry `index`, counting in the order of the reference's loop.
fn entry<T>(n: usize, (ptr, increment): Vector<T>, index: usize) -> *mut T {
    first_entry(n, ptr, increment)
        .cast_mut()
        .wrapping_offset(increment.wrapping_mul(index as isize))
}

/// Calls `routine(n, x, y)` once on the whole vectors. If an output has an increment of zero, or
/// the vectors share entries, it calls `routine(1, ..)` on each pair of entries in turn instead.
#[inline(always)]
pub fn pairwise<T>(
    n: usize,
    x: Vector<T>,
    (y, incy): (*mut T, isize),
    has_zero_increment: bool,
    routine: impl Fn(usize, *mut T, *mut T) -> host::Result,
) -> Checked {
    #[inline(never)]
    fn slow_path<T>(
        n: usize,
        x: Vector<T>,
        y: Vector<T>,
        has_zero_increment: bool,
        routine: &dyn Fn(usize, *mut T, *mut T) -> host::Result,
    ) -> Checked {
        if !has_zero_increment && !share_entries(n, x, y) {
            return infallible(routine(n, x.0.cast_mut(), y.0.cast_mut()));
        }
        let each = |index| infallible(routine(1, entry(n, x, index), entry(n, y, index)));
        as_one_call(n, [x.1, y.1], || (0..n).try_for_each(each))
    }
    match !has_zero_increment && are_far_apart(n, x, (y, incy)) {
        true => infallible(routine(n, x.0.cast_mut(), y)),
        // `{ routine }` moves the closure, so that only this branch spills its captures to memory.
        false => slow_path(n, x, (y, incy), has_zero_increment, &{ routine }),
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

/// Copies `x` to `y`, which may overlap.
///
/// # Safety
/// The `n` entries of `x` are readable, and those of `y` are writable.
#[inline(always)]
pub unsafe fn copy<T: Scalar>(n: usize, x: Vector<T>, y: Vector<T>) -> Checked {
    // SAFETY: the vectors are accessible, and `copy_apart` gets only ones that share no entry.
    unsafe {
        if y.1 != 0 && are_far_apart(n, x, y) { copy_apart(n, x, y) } else { copy_near(n, x, y) }
    }
}

/// # Safety
/// As for [`copy`]. The entries of `y` are distinct, and it is `x` or shares no entry with it.
#[inline(always)]
unsafe fn copy_apart<T: Scalar>(n: usize, (x, incx): Vector<T>, (y, incy): Vector<T>) -> Checked {
    // SAFETY: the entries are accessible, and those of `y` are this call's alone.
    infallible(unsafe { host::copy(vector(n, x, incx), vector_mut(n, y.cast_mut(), incy)) })
}

/// If the copy overwrites some of its source, it takes the reference's loop, which is many times as
/// fast as [`pairwise`]'s call per entry.
///
/// # Safety
/// As for [`copy`].
#[inline(never)]
unsafe fn copy_near<T: Scalar>(n: usize, x: Vector<T>, y: Vector<T>) -> Checked {
    if y.1 != 0 && !share_entries(n, x, y) {
        // SAFETY: the test has just shown what `copy_apart` needs.
        return unsafe { copy_apart(n, x, y) };
    }
    as_one_call(n, [x.1, y.1], || {
        // An empty copy tells the counters the routine and the type.
        infallible(host::copy::<T>(VecRef::new(&[]), VecMut::new(&mut [])))?;
        // If each entry is read before it is overwritten, the loop is a `memmove`.
        let is_move = matches!((x.1, y.1, y.0 < x.0), (1, 1, true) | (-1, -1, false));
        // SAFETY: only the `n` entries of each vector are accessed, and only through raw pointers,
        // which may alias.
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
