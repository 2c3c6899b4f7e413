//! Pivots, and the row swaps that they stand for.

use crate::kernels::Kernels;
use ferroblas_counters::{Routine, record};
use ferroblas_host::internal::{Machine, for_parts};
use ferroblas_host::{MatMut, Result, Scalar};
use ferroblas_kernel::internal::Strided;
use ferroblas_types::internal::check;
use std::ops::Range;

pub use ferroblas_types::Direction;

/// An array of pivots without its length or lifetime: Rust's, or LAPACK's in either integer width.
#[derive(Clone, Copy)]
pub struct Pivots {
    ptr: *mut u8,
    /// The bytes from a pivot to the next.
    stride: usize,
    /// Whether a pivot has 64 bits, and not 32.
    is_wide: bool,
    /// What is stored for row 0.
    origin: usize,
}

// SAFETY: it is only an address. Dereferencing that is unsafe, and whoever does rules out races.
unsafe impl Send for Pivots {}
// SAFETY: no safe method dereferences the address, so sharing it cannot race.
unsafe impl Sync for Pivots {}

impl Pivots {
    /// The integers at `ptr`, `increment` apart, in which `origin` stands for row 0.
    #[inline(always)]
    pub fn new<I>(ptr: *const I, increment: usize, origin: usize) -> Self {
        const { assert!(size_of::<I>() == 4 || size_of::<I>() == 8) };
        let stride = increment.wrapping_mul(size_of::<I>());
        Self { ptr: ptr.cast_mut().cast(), stride, is_wide: size_of::<I>() == 8, origin }
    }

    /// Checks that `routine` may read `count` pivots, for a matrix of `rows` rows.
    pub(crate) fn to_read(
        routine: &'static str,
        pivots: &[usize],
        count: usize,
        rows: usize,
    ) -> Result<Self> {
        check::room(routine, "pivots", pivots.len(), count)?;
        check::pivots(routine, &pivots[..count], rows)?;
        Ok(Self::new(pivots.as_ptr(), 1, 0))
    }

    /// Checks that `routine` may write `count` pivots.
    pub(crate) fn to_write(
        routine: &'static str,
        pivots: &mut [usize],
        count: usize,
    ) -> Result<Self> {
        check::room(routine, "pivots", pivots.len(), count)?;
        Ok(Self::new(pivots.as_mut_ptr(), 1, 0))
    }

    /// The same pivots, every `increment`th from index `first` on, at the indices from `first` on.
    #[must_use]
    pub fn spaced(self, first: usize, increment: usize) -> Self {
        let stride = self.stride.wrapping_mul(increment);
        let shift = first.wrapping_mul(self.stride.wrapping_sub(stride));
        Self { ptr: self.ptr.wrapping_add(shift), stride, ..self }
    }

    /// The pivots of the submatrix that starts `rows` rows down.
    #[inline(always)]
    pub(crate) fn skip(self, rows: usize) -> Self {
        Self { ptr: self.address(rows), origin: self.origin + rows, ..self }
    }

    #[inline(always)]
    fn address(self, index: usize) -> *mut u8 {
        self.ptr.wrapping_add(index.wrapping_mul(self.stride))
    }

    /// # Safety
    /// The pivot is readable, and is not above this submatrix.
    #[inline(always)]
    pub(crate) unsafe fn get(self, index: usize) -> usize {
        let at = self.address(index);
        // SAFETY: the array has integers of this width.
        let stored = unsafe {
            if self.is_wide { *at.cast::<u64>() as usize } else { *at.cast::<u32>() as usize }
        };
        stored.wrapping_sub(self.origin)
    }

    /// # Safety
    /// The pivot is writable, and no other thread accesses it.
    #[inline(always)]
    pub(crate) unsafe fn set(self, index: usize, row: usize) {
        let at = self.address(index);
        let stored = row + self.origin;
        // SAFETY: the array has integers of this width.
        unsafe {
            match self.is_wide {
                true => at.cast::<u64>().write(stored as u64),
                false => at.cast::<u32>().write(stored as u32),
            }
        }
    }
}

/// Swaps each of `rows` of `a` with its pivot's row.
///
/// # Safety
/// Those pivots are readable, and they and `rows` are rows of `a`.
pub(crate) unsafe fn swap_rows<T: Scalar>(
    a: MatMut<T>,
    pivots: Pivots,
    rows: Range<usize>,
    direction: Direction,
) {
    /// Contiguous rows are swapped with vectors, from this length on.
    const MIN_VECTOR_COLS: usize = 16;
    let machine = Machine::get();
    let cols = a.cols();
    let a = Strided::from(a);
    let threads = machine.threads_for(cols.saturating_mul(rows.len()).saturating_mul(2));
    // SAFETY: all rows are in the mutable view, and each task has columns of its own.
    for_parts(threads, threads, 0..cols, MIN_VECTOR_COLS, |cols| unsafe {
        let a = a.skip(0, cols.start);
        if a.cs != 1 || cols.len() < MIN_VECTOR_COLS {
            return (Kernels::of(machine).swap_rows)(
                a,
                cols.len(),
                &pivots,
                rows.clone(),
                direction,
            );
        }
        for step in 0..rows.len() {
            let row = if direction == Direction::Forward {
                rows.start + step
            } else {
                rows.end - 1 - step
            };
            let other = pivots.get(row);
            if other != row {
                (machine.host_kernels().swap)(cols.len(), a.t().col(row), a.t().col(other));
            }
        }
    });
}

/// Swaps row `i` of `a` with row `pivots[i]`, for each `i` in turn. Pass `a.t()` to swap columns.
///
/// ```
/// use ferroblas_solvers::{Direction, MatMut, laswp};
///
/// let mut x = [10.0, 11.0, 12.0];
/// laswp(MatMut::col_major(&mut x, 3, 1)?, &[2, 2], Direction::Forward)?;
/// assert_eq!(x, [12.0, 10.0, 11.0]);
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if there are more pivots than rows, and
/// [`Error::Pivot`](crate::Error::Pivot) if one is not a row of `a`.
#[doc(alias("slaswp", "dlaswp", "claswp", "zlaswp", "permute"))]
pub fn laswp<T: Scalar>(a: MatMut<T>, pivots: &[usize], direction: Direction) -> Result {
    check::laswp("laswp", a.shape(), pivots)?;
    // SAFETY: the pivots have been checked, and are no more than the rows.
    unsafe { laswp_with(a, Pivots::new(pivots.as_ptr(), 1, 0), 0..pivots.len(), direction) };
    Ok(())
}

/// [`laswp`] for `rows`.
///
/// # Safety
/// The pivots of `rows` are readable. They and `rows` are rows of the array that `a` is a view of,
/// which the call has to itself in the columns of `a`.
pub unsafe fn laswp_with<T: Scalar>(
    a: MatMut<T>,
    pivots: Pivots,
    rows: Range<usize>,
    direction: Direction,
) {
    let _call = record!(Routine::Laswp, a, k = rows.len());
    // SAFETY: the swaps stay within the caller's array.
    unsafe { swap_rows(a, pivots, rows, direction) }
}
