//! The vector kernels at the leaves of the recursions. They work on contiguous columns, and their
//! results do not depend on the matrix's address.
//!
//! As in `ferroblas-kernel`, they are called through a static table for each scalar type and
//! instruction set, so they are compiled here and not in the crate that calls a solver.

mod cholesky;
mod column;
mod lu;
mod qr;
mod swaps;

pub use qr::Reflector;

use crate::pivots::{Direction, Pivots};
use ferroblas_host::{Scalar, internal::Machine};
use ferroblas_kernel::internal::{Floats, Strided, entry, static_table};
use std::ops::Range;

/// The most columns of a panel that the LU kernel takes.
pub const MAX_LU_COLS: usize = 32;
/// The most columns of a panel that the QR kernel takes.
pub const MAX_QR_COLS: usize = 96;
/// The most rows of a panel. The kernels number rows in floating point and add down a column in one
/// run, which is exact and accurate up to here. It also bounds the copy of a strided panel.
pub const MAX_ROWS: usize = 1 << 17;

/// A matrix with contiguous columns, which a kernel may read and write.
#[derive(Clone, Copy)]
pub struct Panel<T> {
    ptr: *mut T,
    /// From a column to the next.
    stride: isize,
    rows: usize,
    cols: usize,
}

impl<T: Scalar> Panel<T> {
    /// # Panics
    /// If the columns of `a` are not contiguous.
    #[inline(always)]
    pub fn new(mut a: ferroblas_host::MatMut<T>) -> Self {
        assert!(crate::blocks::has_contiguous_columns(&a));
        Self { ptr: a.as_mut_ptr(), stride: a.col_stride(), rows: a.rows(), cols: a.cols() }
    }

    #[inline(always)]
    fn at(&self, row: usize, col: usize) -> *mut T {
        self.ptr.wrapping_offset(self.stride.wrapping_mul(col as isize)).wrapping_add(row)
    }
}

/// Calling one of these is sound only if the table's instruction set is available, and its own
/// conditions hold.
pub struct Kernels<T: Scalar> {
    pub lu: unsafe fn(&Panel<T>, Option<&Pivots>) -> Option<usize>,
    pub swap_rows: unsafe fn(Strided<T>, usize, &Pivots, Range<usize>, Direction),
    pub cholesky: unsafe fn(&Panel<T>) -> Option<usize>,
    pub qr: unsafe fn(&Panel<T>, *mut T),
    pub triangular_factor: unsafe fn(&Panel<T>, &Panel<T>),
}

impl<T: Scalar> Kernels<T> {
    const fn new<S: Floats<T::Real>>() -> Self {
        Self {
            lu: entry!(lu::factor::<T, S>, panel: &Panel<T>, pivots),
            swap_rows: swaps::swap_rows::<T>,
            cholesky: entry!(cholesky::factor::<T, S>, panel: &Panel<T>),
            qr: entry!(qr::factor::<T, S>, panel: &Panel<T>, tau),
            triangular_factor: entry!(qr::triangular_factor::<T, S>, gram: &Panel<T>, factor),
        }
    }

    /// The table for the machine's instruction set, which is available.
    #[inline(always)]
    pub fn of(machine: Machine) -> &'static Self {
        static_table!(Kernels<T>, machine.isa() as u8)
    }
}
