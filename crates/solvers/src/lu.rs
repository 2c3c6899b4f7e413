//! LU with partial pivoting, and solves with its factors.
//!
//! The columns are halved until a kernel can take them. Between the halves are row swaps, a
//! triangular solve and a product. A large matrix is first cut into panels, for the look-ahead.

use crate::blocks::{
    block_of, fits, half, has_contiguous_columns, multiply, on_contiguous_copy, solve_left,
};
use crate::kernels::{Kernels, MAX_LU_COLS, MAX_ROWS, Panel};
use crate::look_ahead::{self, Storage, layout_of};
use crate::outcome::{Outcome, singular_at};
use crate::pivots::{Direction::*, Pivots, swap_rows};
use ferroblas_counters::{Routine, record};
use ferroblas_host::internal::{Machine, PackedFactor, caches, share_out};
use ferroblas_host::{self as host, Diag, MatMut, MatRef, Op, Result, Scalar, Uplo};
use ferroblas_kernel::internal::{Diagonals, Pivot, Strided};
use ferroblas_types::internal::check;
use num_traits::Float;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The kernel takes a panel of up to this many rows whole. Its sums along a row of U are scalar, so
/// a larger panel gains from being halved.
const WHOLE_PANEL_ROWS: usize = 24;
/// The kernel takes 16 columns of up to this many bytes, which fill L1, and 8 longer ones.
const SHORT_COLUMN_BYTES: usize = 2048;
/// The panels of a look-ahead. On Zen 5, from 6 to 12 of them are equally fast, and more are
/// slower.
const PANELS: usize = 12;
/// The widest panel. It is the depth at which a product has its full speed.
const MAX_PANEL_COLS: usize = 256;

/// Factors A, which may be rectangular, into `P A = L U`.
///
/// U replaces the upper triangle, and L the rest; its diagonal of ones is not stored. Row `i` was
/// swapped with row `pivots[i]`, for each `i` below the smaller size of A in turn. With `None`
/// there is no pivoting, which is stable only for such matrices as diagonally dominant ones.
///
/// A zero pivot is a [`Breakdown::Singular`](crate::Breakdown::Singular). With pivoting, the
/// factorisation is complete even then, but cannot be solved with.
///
/// ```
/// use ferroblas_solvers::{Breakdown, MatMut, getrf};
///
/// let mut a = [1.0, 2.0, 2.0, 4.0];
/// let mut pivots = [0; 2];
/// let outcome = getrf(MatMut::row_major(&mut a, 2, 2)?, Some(&mut pivots))?;
/// assert_eq!((a, pivots), ([2.0, 4.0, 0.5, 0.0], [1, 1]));
/// assert_eq!(outcome, Err(Breakdown::Singular { pivot: 1 }));
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Room`](crate::Error::Room) if `pivots` is too short.
#[doc(alias("sgetrf", "dgetrf", "cgetrf", "zgetrf", "lu", "lu_factor"))]
pub fn getrf<T: Scalar>(a: MatMut<T>, pivots: Option<&mut [usize]>) -> Result<Outcome> {
    let count = a.rows().min(a.cols());
    let pivots = pivots.map(|pivots| Pivots::to_write("getrf", pivots, count)).transpose()?;
    // SAFETY: the slice has a pivot for each row of U, and is borrowed exclusively.
    Ok(unsafe { getrf_with(a, pivots) })
}

/// [`getrf`], unchecked.
///
/// # Safety
/// `pivots` is writable for each row of U, and this call's alone.
pub unsafe fn getrf_with<T: Scalar>(a: MatMut<T>, pivots: Option<Pivots>) -> Outcome {
    let _call = record!(Routine::Getrf, a);
    if a.shape().is_empty() {
        return Ok(());
    }
    let machine = Machine::get();
    // SAFETY: the matrix is not empty, and has its pivots.
    singular_at(unsafe { factor(machine, a, pivots) })
}

/// Solves `op(A) X = B` with the factors and the pivots from [`getrf`], overwriting B with X.
///
/// ```
/// use ferroblas_solvers::{MatMut, Op, getrf, getrs};
///
/// let mut a = [2.0, 1.0, 4.0, 4.0];
/// let mut lu = MatMut::row_major(&mut a, 2, 2)?;
/// let mut pivots = [0; 2];
/// getrf(lu.as_mut(), Some(&mut pivots))??;
/// let mut x = [4.0, 12.0];
/// getrs(Op::NoTrans, lu.as_ref(), Some(&pivots), MatMut::col_major(&mut x, 2, 1)?)?;
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare) if the
/// shapes do not fit, [`Error::Room`](crate::Error::Room) if `pivots` is too short, and
/// [`Error::Pivot`](crate::Error::Pivot) if one is not a row of `a`.
#[doc(alias("sgetrs", "dgetrs", "cgetrs", "zgetrs", "lu_solve"))]
pub fn getrs<T: Scalar>(op: Op, a: MatRef<T>, pivots: Option<&[usize]>, b: MatMut<T>) -> Result {
    check::system("getrs", a.shape(), b.shape())?;
    let n = a.rows();
    let pivots = pivots.map(|pivots| Pivots::to_read("getrs", pivots, n, n)).transpose()?;
    // SAFETY: the shapes and the pivots have been checked.
    unsafe { getrs_with(op, a, pivots, b) };
    Ok(())
}

/// [`getrs`], unchecked.
///
/// # Safety
/// A is square and has the rows of B. `pivots` is readable for each of them, and names such rows.
pub unsafe fn getrs_with<T: Scalar>(
    op: Op,
    a: MatRef<T>,
    pivots: Option<Pivots>,
    mut b: MatMut<T>,
) {
    let _call = record!(Routine::Getrs, op_a = op, a, b);
    // SAFETY: there is a pivot for each row of B, which names one of its rows.
    let swap = |b, direction| pivots.map(|it| unsafe { swap_rows(b, it, 0..a.rows(), direction) });
    if op == Op::NoTrans {
        swap(b.as_mut(), Forward);
        solve_left(Uplo::Lower, Diag::Unit, a, b.as_mut());
        solve_left(Uplo::Upper, Diag::NonUnit, a, b);
    } else {
        solve_left(Uplo::Lower, Diag::NonUnit, a.op(op), b.as_mut());
        solve_left(Uplo::Upper, Diag::Unit, a.op(op), b.as_mut());
        swap(b, Backward);
    }
}

/// Solves `A X = B` by [`getrf`] and [`getrs`]. The factors replace A, and X replaces B. If A is
/// singular, B is left as it was.
///
/// ```
/// use ferroblas_solvers::{MatMut, gesv};
///
/// let (mut a, mut x) = ([2.0, 1.0, 4.0, 4.0], [4.0, 12.0]);
/// gesv(MatMut::row_major(&mut a, 2, 2)?, Some(&mut [0; 2]), MatMut::col_major(&mut x, 2, 1)?)??;
/// assert_eq!(x, [1.0, 2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare) if the
/// shapes do not fit, and [`Error::Room`](crate::Error::Room) if `pivots` is too short.
#[doc(alias("sgesv", "dgesv", "cgesv", "zgesv"))]
pub fn gesv<T: Scalar>(
    a: MatMut<T>,
    pivots: Option<&mut [usize]>,
    b: MatMut<T>,
) -> Result<Outcome> {
    check::system("gesv", a.shape(), b.shape())?;
    let pivots = pivots.map(|pivots| Pivots::to_write("gesv", pivots, a.rows())).transpose()?;
    // SAFETY: the shapes have been checked, and the slice has a pivot for each row.
    Ok(unsafe { gesv_with(a, pivots, b) })
}

/// [`gesv`], unchecked.
///
/// # Safety
/// A is square and has the rows of B. `pivots` is writable for each of them, and this call's alone.
pub unsafe fn gesv_with<T: Scalar>(
    mut a: MatMut<T>,
    pivots: Option<Pivots>,
    b: MatMut<T>,
) -> Outcome {
    let _call = record!(Routine::Gesv, a, b);
    // SAFETY: the shapes fit, and the factorisation sets every pivot to a row of A.
    unsafe {
        getrf_with(a.as_mut(), pivots)?;
        getrs_with(Op::NoTrans, a.as_ref(), pivots, b);
    }
    Ok(())
}

/// The most columns that the kernel should take of a panel with `rows` rows.
fn leaf_cols<T: Scalar>(machine: Machine, rows: usize) -> usize {
    match rows {
        _ if rows > MAX_ROWS => 1,
        _ if !machine.has_real_blocks() => 5,
        _ if rows <= WHOLE_PANEL_ROWS => MAX_LU_COLS,
        _ if rows * size_of::<T>() <= SHORT_COLUMN_BYTES => 16,
        _ => 8,
    }
}

/// The columns of the look-ahead's panels, or `None` for a matrix that has too few for it.
fn panel_cols(machine: Machine, order: usize) -> Option<usize> {
    if !machine.has_real_blocks() {
        return (order > 24).then_some(8);
    }
    let width = (order / PANELS).next_multiple_of(16).clamp(32, MAX_PANEL_COLS);
    (order >= look_ahead::MIN_ORDER).then_some(width)
}

/// Factors a matrix of any size, and returns the index of the first zero pivot.
///
/// # Safety
/// The matrix is not empty. `pivots` is writable for each row of U, and this call's alone.
unsafe fn factor<T: Scalar>(
    machine: Machine,
    mut a: MatMut<T>,
    pivots: Option<Pivots>,
) -> Option<usize> {
    let (m, n) = (a.rows(), a.cols());
    if let Some(width) = panel_cols(machine, m.min(n)) {
        let packed_len = PackedFactor::<T>::storage_len(machine, m, width);
        let packs = Storage::<T>::may_pack(packed_len);
        // A tall matrix has enough rows for the threads of each product.
        if (packs || m <= 2 * n)
            && let Some(storage) = Storage::new(if packs { packed_len } else { 0 })
        {
            // SAFETY: the pivots are this call's, and the storage has room for a panel if it packs.
            return unsafe { with_look_ahead(machine, a, pivots, width, &storage, packs) };
        }
    }
    if m < n {
        let (mut square, rest) = fits(a.as_mut().split_at_col(m));
        // SAFETY: the square has a pivot for each column, which is a row of the rest too.
        unsafe {
            let first_zero = halve(machine, square.as_mut(), pivots);
            update(square.as_ref(), None, pivots, rest);
            return first_zero;
        }
    }
    // SAFETY: the matrix is not wide, and has a pivot for each column.
    unsafe { halve(machine, a, pivots) }
}

/// Applies a factored `panel` to `columns` that have the same rows. `packed` may have the panel's
/// rows below its triangle.
///
/// # Safety
/// `pivots` is readable for each column of the panel, and names its rows.
#[inline(never)]
unsafe fn update<T: Scalar>(
    panel: MatRef<T>,
    packed: Option<&PackedFactor<T>>,
    pivots: Option<Pivots>,
    mut columns: MatMut<T>,
) {
    let width = panel.cols();
    if let Some(pivots) = pivots {
        // SAFETY: these pivots name rows of the panel, and so of `columns`.
        unsafe { swap_rows(columns.as_mut(), pivots, 0..width, Forward) };
    }
    let (triangle, below) = fits(panel.split_at_row(width));
    let (mut u, trailing) = fits(columns.split_at_row(width));
    solve_left(Uplo::Lower, Diag::Unit, triangle, u.as_mut());
    match packed {
        Some(packed) => packed.multiply(-T::ONE, u.as_ref(), T::ONE, trailing),
        None => multiply(-T::ONE, below, u.as_ref(), T::ONE, trailing),
    }
}

/// Factors a matrix recursively, and returns the index of the first zero pivot.
///
/// # Safety
/// The matrix has from one column to as many as rows. `pivots` is writable for each column, and
/// this call's alone.
unsafe fn halve<T: Scalar>(
    machine: Machine,
    mut a: MatMut<T>,
    pivots: Option<Pivots>,
) -> Option<usize> {
    let (m, n) = (a.rows(), a.cols());
    let leaf = leaf_cols::<T>(machine, m);
    // SAFETY: the kernel gets a panel within its limits. Each half, and each copy, has no more
    // columns than rows, and its own pivots, which name its rows once it has been factored.
    unsafe {
        if has_contiguous_columns(&a) {
            if n <= leaf && m <= MAX_ROWS {
                return (Kernels::of(machine).lu)(&Panel::new(a), pivots.as_ref());
            }
        } else if m <= MAX_ROWS && (n <= leaf || m * n * size_of::<T>() <= caches().l2 / 2) {
            let factor = |copy: MatMut<T>| halve(machine, copy, pivots);
            if let Some(first_zero) = on_contiguous_copy(a.as_mut(), Diagonals::ALL, factor) {
                return first_zero;
            }
        }
        if n == 1 {
            return factor_column(a, pivots);
        }
        let cut = half(n, if n > leaf { leaf.min(8) } else { 1 });
        let (mut left, mut right) = fits(a.split_at_col(cut));
        let in_left = halve(machine, left.as_mut(), pivots);
        update(left.as_ref(), None, pivots, right.as_mut());
        let in_right =
            halve(machine, fits(right.submatrix(cut.., ..)), pivots.map(|it| it.skip(cut)));
        if let Some(pivots) = pivots {
            swap_rows(left, pivots, cut..n, Forward);
        }
        in_left.or(in_right.map(|index| cut + index))
    }
}

/// Factors one column that the kernel cannot take: it is too long, or there is no memory to make it
/// contiguous.
///
/// # Safety
/// `pivots` is writable for that column, and this call's alone.
#[inline(never)]
unsafe fn factor_column<T: Scalar>(a: MatMut<T>, pivots: Option<Pivots>) -> Option<usize> {
    let mut column = fits(a.col(0));
    let row = pivots.and_then(|_| fits(host::iamax(column.as_ref()))).unwrap_or(0);
    if let Some(pivots) = pivots {
        // SAFETY: the column's pivot is writable.
        unsafe { pivots.set(0, row) };
    }
    let pivot = column[row];
    column[row] = column[0];
    column[0] = pivot;
    if pivot == T::ZERO {
        return Some(0);
    }
    let mut below = fits(column.subvector(1..));
    match Pivot::new(pivot).plain_reciprocal() {
        Some(reciprocal) if reciprocal.re().is_finite() => fits(host::scal(reciprocal, below)),
        _ => (0..below.len()).for_each(|row| below[row] = Pivot::divide(below[row], pivot)),
    }
    None
}

/// A panel that has been factored.
struct Factored<'a, T: Scalar> {
    /// Its first row and column.
    start: usize,
    panel: MatRef<'a, T>,
    /// Its rows below the triangle.
    packed: Option<PackedFactor<'a, T>>,
}

/// Factors a large matrix in panels of `width` columns, and returns the index of the first zero
/// pivot.
///
/// # Safety
/// `pivots` is writable for each row of U, and this call's alone. If it `packs`, the storage has
/// room for the packed panels.
#[inline(never)]
unsafe fn with_look_ahead<T: Scalar>(
    machine: Machine,
    a: MatMut<T>,
    pivots: Option<Pivots>,
    width: usize,
    storage: &Storage<T>,
    packs: bool,
) -> Option<usize> {
    let shape = a.shape();
    let layout = layout_of(&a);
    let a = Strided::from(a);
    let first_zero = AtomicUsize::new(usize::MAX);
    // SAFETY: the task has these columns and their pivots to itself. Once they are factored, they
    // are only read until the loop has ended.
    let factor_panel = |cols: Range<usize>, place: *mut T| unsafe {
        let start = cols.start;
        let mut panel = block_of(a, start..shape.rows, cols);
        if let Some(index) = halve(machine, panel.as_mut(), pivots.map(|it| it.skip(start))) {
            first_zero.fetch_min(start + index, Relaxed);
        }
        let panel = MatRef::from(panel);
        let below = fits(panel.submatrix(panel.cols().., ..));
        Factored {
            start,
            panel,
            packed: packs.then(|| PackedFactor::new(machine, below, layout, place)),
        }
    };
    // SAFETY: the task has these columns to itself, and the panel's pivots have been set.
    let update_columns = |&Factored { start, panel, ref packed }: &Factored<T>, cols| unsafe {
        let columns = block_of(a, start..shape.rows, cols);
        update(panel, packed.as_ref(), pivots.map(|it| it.skip(start)), columns);
    };
    look_ahead::run(shape, width, storage, &factor_panel, &update_columns);

    // The swaps of all later panels come last, so that each column of L is passed over once.
    if let Some(pivots) = pivots {
        let order = shape.rows.min(shape.cols);
        // SAFETY: each task has one panel's columns, and all pivots have been set.
        share_out((order - 1) / width, 4 * order * order, |index| unsafe {
            let end = (index + 1) * width;
            swap_rows(block_of(a, 0..shape.rows, end - width..end), pivots, end..order, Forward);
        });
    }
    Some(first_zero.into_inner()).filter(|&index| index != usize::MAX)
}
