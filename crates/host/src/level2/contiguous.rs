//! Any vector as a contiguous one, which is what the vector kernels take.

use crate::{machine::Machine, scratch::with_room};
use ferroblas_kernel::internal::{Axpby, StridedVec};
use ferroblas_types::Scalar;

/// Calls `work` with the `n` entries of `x`, or their conjugates, next to each other. Returns
/// `None` if there is no memory for a copy, or if `work` does.
///
/// # Safety
/// `x` has `n` readable entries.
#[inline(always)]
pub unsafe fn reading<T: Scalar>(
    machine: Machine,
    n: usize,
    x: StridedVec<T>,
    conjugates: bool,
    work: impl FnOnce(StridedVec<T>) -> Option<()>,
) -> Option<()> {
    let conjugates = T::IS_COMPLEX && conjugates;
    let copies = x.stride != 1 || conjugates;
    with_room(
        if copies { n } else { 0 },
        #[inline(always)]
        |room| {
            let kernels = machine.host_kernels();
            let line = if copies { StridedVec::contiguous(room) } else { x };
            // SAFETY: `x` and the room both have `n` entries. With a beta of zero, axpby does not
            // read the room.
            unsafe {
                if conjugates {
                    let copy = Axpby::copy(n, 1, x.as_col(), line.as_col());
                    (kernels.axpby)(&Axpby { conjugate: true, ..copy });
                } else if copies {
                    (kernels.copy)(n, x, line);
                }
            }
            work(line)
        },
    )?
}

/// Calls `work` with the `n` entries of `y` next to each other, and keeps what it makes of them.
/// They are uninitialised unless `reads`. Returns `None`, with `y` unchanged, if there is no memory
/// for a copy.
///
/// # Safety
/// `y` has `n` entries, which are this call's alone.
#[inline(always)]
pub unsafe fn writing<T: Scalar>(
    machine: Machine,
    n: usize,
    y: StridedVec<T>,
    reads: bool,
    work: impl FnOnce(StridedVec<T>),
) -> Option<()> {
    let copies = y.stride != 1;
    with_room(
        if copies { n } else { 0 },
        #[inline(always)]
        |room| {
            let line = if copies { StridedVec::contiguous(room) } else { y };
            // SAFETY: `y` and the room both have `n` entries.
            unsafe {
                if copies && reads {
                    (machine.host_kernels().copy)(n, y, line);
                }
                work(line);
                if copies {
                    (machine.host_kernels().copy)(n, line, y);
                }
            }
        },
    )
}
