//! Level 2 in plain loops, for a call that has no memory for a contiguous copy of a vector.
//!
//! The loops take any strides and need no scratch. They are slow, and round differently from the
//! kernels.

use super::stored::Stored;
use ferroblas_kernel::internal::{Columns, Pivot, StridedVec};
use ferroblas_types::{Diag, Scalar, Uplo, VecRef};

/// Entry `index` of a view that has it.
fn entry_of<T: Scalar>(x: VecRef<T>, index: usize) -> T {
    x.get(index).expect("the shapes were checked")
}

/// # Safety
/// The entry is stored.
unsafe fn entry_at<T: Scalar>(a: &Columns<T>, row: usize, col: usize) -> T {
    // SAFETY: a stored entry of a borrowed view is readable.
    let stored = unsafe { *a.col(col).at(row) };
    if a.conjugate { stored.conj() } else { stored }
}

/// The rows of column `col` that lie on the diagonals of `a`, each with its entry.
fn column<T: Scalar>(a: &Stored<T>, col: usize) -> impl Iterator<Item = (usize, T)> {
    let rows = a.columns.diagonals.rows(col, &(0..a.shape.rows));
    // SAFETY: within its shape, a `Stored` has every entry on its diagonals.
    rows.map(move |row| (row, unsafe { entry_at(&a.columns, row, col) }))
}

/// `y += alpha A x`.
///
/// # Safety
/// The vectors fit the view that `a` was made of, and `y` is this call's alone.
#[cold]
pub unsafe fn add_product<T: Scalar>(alpha: T, a: Stored<T>, x: VecRef<T>, y: StridedVec<T>) {
    for col in 0..a.shape.cols {
        for (row, entry) in column(&a, col) {
            let (to, from) = if a.transposed { (col, row) } else { (row, col) };
            // SAFETY: `to` is a row of the view, so `y` has that entry.
            unsafe { *y.at(to) += entry * (alpha * entry_of(x, from)) };
        }
    }
}

/// `y += alpha A x` for the symmetric or Hermitian matrix of which `a.columns` is a triangle.
///
/// # Safety
/// As for [`add_product`]. The diagonals of `a` leave the main one out, but that is stored.
#[cold]
pub unsafe fn add_symmetric_product<T: Scalar>(
    hermitian: bool,
    alpha: T,
    a: Stored<T>,
    x: VecRef<T>,
    y: StridedVec<T>,
) {
    for col in 0..a.shape.cols {
        let factor = alpha * entry_of(x, col);
        // SAFETY: the main diagonal is stored, and `y` has an entry for each row and column.
        unsafe {
            let diagonal = entry_at(&a.columns, col, col);
            *y.at(col) += factor * if hermitian { T::from_real(diagonal.re()) } else { diagonal };
            for (row, entry) in column(&a, col) {
                let mirrored = if hermitian { entry.conj() } else { entry };
                *y.at(row) += entry * factor;
                *y.at(col) += mirrored * (alpha * entry_of(x, row));
            }
        }
    }
}

/// `x = A⁻¹ x` if `solves`, and else `x = A x`. `uplo` is the triangle of the view.
///
/// # Safety
/// `a` is square and has that triangle. `x` has its order, and is this call's alone.
#[cold]
pub unsafe fn apply_triangle<T: Scalar>(
    solves: bool,
    uplo: Uplo,
    diag: Diag,
    mut a: Stored<T>,
    x: StridedVec<T>,
) {
    a.keep(uplo, Diag::Unit);
    let n = a.shape.cols;
    // A solve starts at the row that has one entry. A product starts at the other end, so that it
    // reads each entry of x before overwriting it.
    let is_forward = (uplo == Uplo::Lower) == solves;
    let apply_diagonal = |value: T, col| {
        // SAFETY: unless it is unit, the main diagonal is stored.
        let diagonal = || unsafe { entry_at(&a.columns, col, col) };
        match diag {
            Diag::Unit => value,
            Diag::NonUnit if solves => Pivot::divide(value, diagonal()),
            Diag::NonUnit => value * diagonal(),
        }
    };
    for col in (0..n).map(|step| if is_forward { step } else { n - 1 - step }) {
        // SAFETY: `x` has an entry for each row and column.
        unsafe {
            let own = *x.at(col);
            if a.transposed {
                let sum = column(&a, col).fold(T::ZERO, |sum, (row, a)| sum + a * *x.at(row));
                *x.at(col) = if solves {
                    apply_diagonal(own - sum, col)
                } else {
                    apply_diagonal(own, col) + sum
                };
            } else {
                *x.at(col) = apply_diagonal(own, col);
                let factor = if solves { -*x.at(col) } else { own };
                column(&a, col).for_each(|(row, entry)| *x.at(row) += entry * factor);
            }
        }
    }
}

/// `A += alpha u vᵀ`. If `hermitian`, the main diagonal is then made real.
///
/// # Safety
/// `a` was made of a mutable view, which the vectors fit.
#[cold]
pub unsafe fn add_outer_product<T: Scalar>(
    (alpha, u, v): (T, VecRef<T>, VecRef<T>),
    a: Stored<T>,
    hermitian: bool,
) {
    let (u, v) = if a.transposed { (v, u) } else { (u, v) };
    for col in 0..a.shape.cols {
        let factor = alpha * entry_of(v, col);
        for (row, entry) in column(&a, col) {
            let sum = entry + entry_of(u, row) * factor;
            let sum = if hermitian && row == col { T::from_real(sum.re()) } else { sum };
            // SAFETY: `column` yields only stored entries, and the view is mutable.
            unsafe { *a.columns.col(col).at(row) = sum };
        }
    }
}
