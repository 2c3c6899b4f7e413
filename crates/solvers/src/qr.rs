//! The QR factorisation, by Householder reflectors.
//!
//! The columns are halved until a kernel can take them, and the left half is applied to the right
//! one as a block of reflectors. A large matrix is first cut into panels, for the look-ahead.

use crate::blocks::{block_of, fits, half, has_contiguous_columns, on_contiguous_copy};
use crate::kernels::{Kernels, MAX_QR_COLS, MAX_ROWS, Panel, Reflector};
use crate::look_ahead::{self, Storage, layout_of};
use crate::reflectors::{Block, MAX_WIDTH, Reflectors, block_width};
use ferroblas_counters::{Routine, record};
use ferroblas_host::internal::{Machine, caches};
use ferroblas_host::{self as host, MatMut, MatRef, Result, Scalar, VecRef};
use ferroblas_kernel::internal::{Diagonals, Pivot, Strided, StridedVec};
use ferroblas_types::internal::check;
use num_traits::Float;
use std::{ops::Range, slice};

/// The kernel takes a panel of about this many bytes, which stays in L1 over its passes.
const LEAF_BYTES: usize = 48 << 10;
/// It takes this many columns however long they are, since a narrower product is no faster.
const MIN_LEAF_COLS: usize = 8;
/// The fewest reflectors in a block between two halves, if there are that many.
const MIN_BLOCK_WIDTH: usize = 16;
/// The panels of a look-ahead. A block's own flops grow with its width, so there are more than in
/// LU.
const PANELS: usize = 24;

/// Factors A, which may be rectangular, into `Q R`.
///
/// R replaces the upper triangle, and has a real diagonal, of either sign. Q is the product of a
/// reflector `I - tau[i] v vᴴ` for each `i` below the smaller size of A. Its `v` has zeros above
/// row `i` and a one there, and the rest of it is stored in column `i`. [`unmqr`](crate::unmqr)
/// applies Q, and [`ungqr`](crate::ungqr) forms it.
///
/// ```
/// use ferroblas_solvers::{MatMut, geqrf};
///
/// let (mut a, mut tau) = ([3.0, 4.0], [0.0]);
/// geqrf(MatMut::col_major(&mut a, 2, 1)?, &mut tau)?;
/// assert_eq!((a, tau), ([-5.0, 0.5], [1.6]));
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Room`](crate::Error::Room) if `tau` is too short.
#[doc(alias("sgeqrf", "dgeqrf", "cgeqrf", "zgeqrf", "qr"))]
pub fn geqrf<T: Scalar>(a: MatMut<T>, tau: &mut [T]) -> Result {
    let (m, n) = (a.rows(), a.cols());
    let count = m.min(n);
    check::room("geqrf", "tau", tau.len(), count)?;
    let _call = record!(Routine::Geqrf, a);
    let machine = Machine::get();
    let tau = &mut tau[..count];
    if let Some(width) = panel_cols(machine, count) {
        let packed_len: usize = Block::<T>::packed_len(machine, m, width).iter().sum();
        let packs = Storage::<T>::may_pack(packed_len);
        let len = Block::<T>::storage_len(width) + if packs { packed_len } else { 0 };
        // A tall matrix has enough rows for the threads of each product.
        if (packs || m <= 2 * n)
            && let Some(storage) = Storage::new(len)
        {
            // SAFETY: the storage has room for a block, and for its packed vectors if it packs.
            unsafe { with_look_ahead(machine, a, tau, width, &storage, packs) };
            return Ok(());
        }
    }
    halve(machine, a, tau);
    Ok(())
}

/// The most columns that the kernel should take of a panel with `rows` rows.
fn leaf_cols<T: Scalar>(machine: Machine, rows: usize) -> usize {
    match rows {
        _ if rows > MAX_ROWS => 1,
        _ if !machine.has_real_blocks() => 5,
        _ => (LEAF_BYTES / (rows * size_of::<T>())).clamp(MIN_LEAF_COLS, MAX_QR_COLS),
    }
}

/// The columns of the look-ahead's panels, or `None` for a matrix that has too few for it.
fn panel_cols(machine: Machine, order: usize) -> Option<usize> {
    if !machine.has_real_blocks() {
        return (order > 24).then_some(8);
    }
    let width = (order / PANELS).next_multiple_of(16).clamp(32, MAX_WIDTH);
    (order >= look_ahead::MIN_ORDER).then_some(width)
}

/// Factors a matrix recursively. `tau` has an entry for each reflector.
fn halve<T: Scalar>(machine: Machine, mut a: MatMut<T>, mut tau: &mut [T]) {
    while !tau.is_empty() {
        let (m, n) = (a.rows(), a.cols());
        let leaf = leaf_cols::<T>(machine, m);
        if has_contiguous_columns(&a) {
            if n <= leaf && m <= MAX_ROWS {
                // SAFETY: the panel is within the kernel's limits, and each reflector has a tau.
                return unsafe { (Kernels::of(machine).qr)(&Panel::new(a), tau.as_mut_ptr()) };
            }
        } else if m <= MAX_ROWS && (n <= leaf || m * n * size_of::<T>() <= caches().l2 / 2) {
            let factor = |copy: MatMut<T>| halve(machine, copy, tau);
            if on_contiguous_copy(a.as_mut(), Diagonals::ALL, factor).is_some() {
                return;
            }
        }
        if n == 1 {
            tau[0] = factor_column(a);
            return;
        }
        let halfway = half(n, if n > leaf { leaf.min(8) } else { 1 });
        let cut = halfway.min(block_width(n).max(MIN_BLOCK_WIDTH)).min(tau.len());
        let (mut left, mut right) = fits(a.split_at_col(cut));
        let (left_tau, right_tau) = tau.split_at_mut(cut);
        halve(machine, left.as_mut(), left_tau);
        let reflectors = Reflectors { vectors: left.as_ref(), tau: VecRef::new(left_tau) };
        reflectors.apply(true, cut, right.as_mut());
        a = fits(right.submatrix(cut.., ..));
        tau = right_tau;
    }
}

/// Makes the reflector of one column that the kernel cannot take: it is too long, or there is no
/// memory to make it contiguous. Returns its tau.
#[inline(never)]
fn factor_column<T: Scalar>(a: MatMut<T>) -> T {
    let mut column = fits(a.col(0));
    let rest = fits(column.as_ref().subvector(1..));
    if column[0].im() == T::Real::ZERO && rest.iter().all(|entry| entry == T::ZERO) {
        return T::ZERO;
    }
    // A norm near either end of the range is moved away from it, by an exact factor.
    let margin = T::Real::epsilon() * T::Real::epsilon();
    let least = T::Real::min_positive_value() / T::Real::epsilon();
    let mut norm = fits(host::nrm2(column.as_ref()));
    let scale = match norm {
        _ if norm < least => margin.recip(),
        _ if norm > least.recip() => margin,
        _ => T::Real::ONE,
    };
    if scale != T::Real::ONE {
        fits(host::scal_real(scale, column.as_mut()));
        norm = fits(host::nrm2(column.as_ref()));
    }
    let Reflector { beta, tau, divisor } = Reflector::new(column[0], norm);
    fits(host::scal(Pivot::divide(T::ONE, divisor), fits(column.as_mut().subvector(1..))));
    column[0] = T::from_real(beta.re() / scale);
    tau
}

/// Factors a large matrix in panels of `width` columns. `tau` has an entry for each reflector.
///
/// # Safety
/// The width is at most `MAX_WIDTH`. The storage has room for a block of that width, and if it
/// `packs`, for the packed vectors after that.
#[inline(never)]
unsafe fn with_look_ahead<T: Scalar>(
    machine: Machine,
    a: MatMut<T>,
    tau: &mut [T],
    width: usize,
    storage: &Storage<T>,
    packs: bool,
) {
    let shape = a.shape();
    let layout = layout_of(&a);
    let a = Strided::from(a);
    let tau = StridedVec::contiguous(tau.as_mut_ptr());
    // SAFETY: the task has these columns, their taus and the place to itself. Once they are
    // factored, they are only read.
    let factor_panel = |cols: Range<usize>, place: *mut T| unsafe {
        let start = cols.start;
        let tau = slice::from_raw_parts_mut(tau.at(start), cols.len());
        let mut panel = block_of(a, start..shape.rows, cols);
        halve(machine, panel.as_mut(), tau);
        let reflectors = Reflectors { vectors: MatRef::from(panel), tau: VecRef::new(tau) };
        let mut block = Block::new(reflectors, place);
        if packs {
            block.pack(machine, layout, place.add(Block::<T>::storage_len(width)));
        }
        (start, block)
    };
    // SAFETY: the task has these columns to itself.
    let update_columns = |(start, block): &(usize, Block<T>), cols| unsafe {
        block.apply(true, block_of(a, *start..shape.rows, cols));
    };
    look_ahead::run(shape, width, storage, &factor_panel, &update_columns);
}
