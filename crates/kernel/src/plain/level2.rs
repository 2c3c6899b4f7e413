//! Level 2, entry by entry.
//!
//! Wherever possible an entry of the result is a dot product along a row of the matrix, whichever
//! way that lies in memory. Its sum then stays in a register, and is stored once.
//!
//! # Safety
//! The matrix has every entry on its diagonals, within its shape. The vectors fit it. What a kernel
//! writes is this call's alone, and is initialised unless its beta is zero.

use super::arithmetic::{DotSum, Multiplier, conj_if, scaled};
use crate::simd::native::{opaque, opaque_address, prefetch};
use crate::strided::StridedVec;
use crate::triangle::Pivot;
use crate::vector::{Columns, RankUpdate, Stored, Term};
use core::ops::Range;
use ferroblas_types::{Diag, Scalar, Shape, Uplo};

/// From this many diagonals, a solve sums its terms in pairs, and prefetches.
const MIN_WIDE_BAND: usize = 7;
/// It prefetches the column of the unknown that is this many rows ahead.
const PREFETCH_ROWS: usize = 16;

/// `y = alpha A x + beta y`.
pub struct MatrixVector<T> {
    /// The matrix. If it is symmetric, its diagonals leave the main one out, which is stored.
    pub a: Stored<T>,
    /// The factor of the product.
    pub alpha: T,
    /// The input.
    pub x: StridedVec<T>,
    /// Whether to take its conjugate.
    pub conjugates_x: bool,
    /// The factor of `y`.
    pub beta: T,
    /// The output.
    pub y: StridedVec<T>,
}

/// `x = A x`, or `x = A⁻¹ x`.
pub struct TriangleVector<T> {
    /// The matrix. Its diagonals leave the main one out. Unless `diag` is unit, that is stored.
    pub a: Stored<T>,
    /// The triangle of the matrix. That of its columns is the other one, if they are transposed.
    pub uplo: Uplo,
    /// Whether the main diagonal is read.
    pub diag: Diag,
    /// The vector.
    pub x: StridedVec<T>,
}

/// Walks along a vector, or a row or column of a matrix, in either direction.
#[derive(Clone, Copy)]
struct Cursor<T> {
    ptr: *mut T,
    step: isize,
    /// How much each step is longer than the last, as across packed columns.
    curve: isize,
}

impl<T: Copy> Cursor<T> {
    #[inline(always)]
    fn of(vector: StridedVec<T>, index: usize, is_forward: bool) -> Self {
        let step = if is_forward { vector.stride } else { vector.stride.wrapping_neg() };
        Self { ptr: vector.at(index), step, curve: 0 }
    }

    /// Along a row of the matrix whose columns, or with `TRANSPOSED` whose rows, are `a`.
    #[inline(always)]
    fn of_row<const TRANSPOSED: bool>(
        a: &Columns<T>,
        row: usize,
        col: usize,
        is_forward: bool,
    ) -> Self {
        if TRANSPOSED {
            return Self::of(a.col(row), col, is_forward);
        }
        let to_next = a.start.cs.wrapping_add(a.curve.wrapping_mul(col as isize));
        let step = if is_forward { to_next } else { a.curve.wrapping_sub(to_next) };
        Self { ptr: a.col(col).at(row), step, curve: a.curve }
    }

    /// The address of the next entry.
    #[inline(always)]
    fn advance(&mut self) -> *mut T {
        let entry = self.ptr;
        // This keeps the compiler from unrolling and vectorising, whose set-up outweighs the loop.
        self.ptr = opaque_address(entry.wrapping_offset(self.step));
        self.step = self.step.wrapping_add(self.curve);
        entry
    }
}

/// # Safety
/// Both cursors have `len` readable entries.
#[inline(always)]
unsafe fn dot<T: Scalar>(len: usize, a: &mut Cursor<T>, x: &mut Cursor<T>) -> DotSum<T> {
    let mut sum = DotSum::ZERO;
    for _ in 0..len {
        // SAFETY: these are the next of the `len` entries.
        unsafe { sum.add(*a.advance(), *x.advance()) };
    }
    sum
}

/// As [`dot`], for a real type. Taking two terms at a time halves the chain of additions.
///
/// # Safety
/// Both cursors have `len` readable entries.
#[inline(always)]
unsafe fn dot_in_pairs<T: Scalar>(len: usize, a: &mut Cursor<T>, x: &mut Cursor<T>) -> DotSum<T> {
    // SAFETY: the first loop and the pairs take `len` entries in all.
    unsafe {
        let mut sum = dot(len % 2, a, x);
        for _ in 0..len / 2 {
            let first = *a.advance() * *x.advance();
            sum.add(first + *a.advance() * *x.advance(), T::ONE);
        }
        sum
    }
}

/// The columns that a row has on the diagonals, in a matrix as for [`Cursor::of_row`].
#[inline(always)]
fn cols_of<T, const TRANSPOSED: bool>(a: &Columns<T>, row: usize, cols: usize) -> Range<usize> {
    (if TRANSPOSED { a.diagonals } else { a.diagonals.t() }).rows(row, &(0..cols))
}

/// `beta y`, for which `y` is not read if `beta` is zero.
///
/// # Safety
/// Unless `beta` is zero, `y` is readable.
#[inline(always)]
unsafe fn times_beta<T: Scalar>(beta: T, y: *const T) -> T {
    // SAFETY: it is read only if `beta` is not zero. The read is volatile, so that the compiler
    // does not multiply by a zero and drop the product, which could raise the invalid flag.
    if beta == T::ZERO { T::ZERO } else { scaled(beta, unsafe { y.read_volatile() }) }
}

#[inline(never)]
pub unsafe fn gemv<T: Scalar>(job: &MatrixVector<T>) {
    // SAFETY: each is called for its own order and length of rows, on the caller's operands.
    unsafe {
        match (job.a.has_tiny_rows(), job.a.shape.rows) {
            (true, 2) => by_tiny_rows::<T, 2>(job),
            (true, 3) => by_tiny_rows::<T, 3>(job),
            _ if job.a.transposed => by_rows::<T, true>(job),
            _ => by_rows::<T, false>(job),
        }
    }
}

/// For a matrix that [has tiny rows](Stored::has_tiny_rows) of `LEN` entries. All of x stays in
/// registers.
#[inline(always)]
unsafe fn by_tiny_rows<T: Scalar, const LEN: usize>(job: &MatrixVector<T>) {
    let &MatrixVector { alpha, beta, .. } = job;
    let start = job.a.columns.start;
    let mut rows = Cursor { ptr: start.ptr, step: start.cs, curve: 0 };
    let mut y = Cursor::of(job.y, 0, true);
    // SAFETY: x and each row have `LEN` entries, those of a row are contiguous, and y has an entry
    // for each row. It is not read if `beta` is zero.
    unsafe {
        let x: [T; LEN] = core::array::from_fn(|index| *job.x.at(index));
        let mut next_product = || {
            let row = rows.advance();
            alpha * (1..LEN).fold(*row * x[0], |sum, index| sum + *row.add(index) * x[index])
        };
        if beta == T::ZERO {
            (0..job.a.shape.cols).for_each(|_| y.advance().write(next_product()));
        } else {
            for _ in 0..job.a.shape.cols {
                let own = y.advance();
                *own = next_product() + beta * *own;
            }
        }
    }
}

#[inline(always)]
unsafe fn by_rows<T: Scalar, const TRANSPOSED: bool>(job: &MatrixVector<T>) {
    let &MatrixVector { alpha, x, conjugates_x, beta, y, .. } = job;
    let a = &job.a.columns;
    let Shape { rows, cols } = if TRANSPOSED { job.a.shape.t() } else { job.a.shape };
    let mut y = Cursor::of(y, 0, true);
    for row in 0..rows {
        let row = opaque(row as isize) as usize;
        let Range { start, end } = cols_of::<T, TRANSPOSED>(a, row, cols);
        let mut entries = Cursor::of_row::<TRANSPOSED>(a, row, start, true);
        // SAFETY: these are the row's entries on the diagonals, their entries of x, and its own of
        // y.
        unsafe {
            let sum = dot(end - start, &mut entries, &mut Cursor::of(x, start, true));
            let own = y.advance();
            *own = scaled(alpha, sum.total(a.conjugate, conjugates_x)) + times_beta(beta, own);
        }
    }
}

/// The product with the symmetric or Hermitian matrix of which `job.a.columns` is a triangle.
#[inline(never)]
pub unsafe fn symv<T: Scalar>(job: &MatrixVector<T>, hermitian: bool) {
    let &MatrixVector { alpha, x, conjugates_x, beta, y, .. } = job;
    let a = &job.a.columns;
    let n = job.a.shape.cols;
    // Columns are taken so that the entries of y that one adds to have all been set.
    let is_forward = a.diagonals.last < 0;
    for nth in 0..n {
        let col = opaque(if is_forward { nth } else { n - 1 - nth } as isize) as usize;
        let Range { start, end } = a.diagonals.rows(col, &(0..n));
        let column = a.col(col);
        let mut entries = Cursor::of(column, start, true);
        let mut inputs = Cursor::of(x, start, true);
        let mut outputs = Cursor::of(y, start, true);
        // SAFETY: the column has these rows and its diagonal entry, and both vectors have the
        // order.
        unsafe {
            let own_x = conj_if(conjugates_x, *x.at(col));
            let multiplier = Multiplier::new(scaled(alpha, own_x), a.conjugate);
            let mut sum = DotSum::ZERO;
            for _ in start..end {
                let entry = *entries.advance();
                sum.add(entry, *inputs.advance());
                *outputs.advance() += multiplier.times(entry);
            }
            let on_diagonal = match T::IS_COMPLEX && hermitian {
                true => {
                    let real = *column.at(col).cast::<T::Real>();
                    T::from_parts(own_x.re() * real, own_x.im() * real)
                }
                false => own_x * conj_if(a.conjugate, *column.at(col)),
            };
            let sum = sum.total(a.conjugate != hermitian, conjugates_x) + on_diagonal;
            *y.at(col) = scaled(alpha, sum) + times_beta(beta, y.at(col));
        }
    }
}

/// Calls `$kernel` with the job's order in memory, and whether its triangle is lower, as constants.
macro_rules! for_triangle {
    ($kernel:ident($job:ident)) => {
        match ($job.a.transposed, $job.uplo) {
            (false, Uplo::Lower) => $kernel::<T, false, true>($job),
            (false, Uplo::Upper) => $kernel::<T, false, false>($job),
            (true, Uplo::Lower) => $kernel::<T, true, true>($job),
            (true, Uplo::Upper) => $kernel::<T, true, false>($job),
        }
    };
}

/// The entries of a row of a triangle that are off the diagonal: their number, and a cursor that
/// passes them from the far end and then comes to the diagonal. The other cursor goes along x.
#[inline(always)]
fn towards_diagonal<T: Scalar, const TRANSPOSED: bool, const LOWER: bool>(
    job: &TriangleVector<T>,
    row: usize,
) -> (usize, [Cursor<T>; 2]) {
    let a = &job.a.columns;
    let room = if LOWER { row } else { job.a.shape.cols - 1 - row };
    let len = room.min(a.diagonals.width());
    let far_end = if LOWER { row - len } else { row + len };
    (len, [Cursor::of_row::<TRANSPOSED>(a, row, far_end, LOWER), Cursor::of(job.x, far_end, LOWER)])
}

#[inline(always)]
pub unsafe fn trmv<T: Scalar>(job: &TriangleVector<T>) {
    // SAFETY: each is called for its own order and triangle, on the caller's operands.
    unsafe { for_triangle!(multiply(job)) }
}

/// Starts at the longest row, so that each entry of x is read before it is overwritten.
#[inline(never)]
unsafe fn multiply<T: Scalar, const TRANSPOSED: bool, const LOWER: bool>(job: &TriangleVector<T>) {
    let n = job.a.shape.cols;
    let conjugates = job.a.columns.conjugate;
    let is_unit = job.diag == Diag::Unit;
    for nth in 0..n {
        let row = opaque(if LOWER { n - 1 - nth } else { nth } as isize) as usize;
        let (len, [mut entries, mut x]) = towards_diagonal::<T, TRANSPOSED, LOWER>(job, row);
        // SAFETY: the row has `len` entries before its diagonal one, which is read only if stored.
        unsafe {
            let mut sum = dot(len, &mut entries, &mut x);
            if is_unit {
                *x.ptr += sum.total(conjugates, false);
            } else {
                sum.add(*entries.ptr, *x.ptr);
                *x.ptr = sum.total(conjugates, false);
            }
        }
    }
}

#[inline(always)]
pub unsafe fn trsv<T: Scalar>(job: &TriangleVector<T>) {
    // SAFETY: each is called for its own order and triangle, on the caller's operands.
    unsafe { for_triangle!(solve(job)) }
}

#[inline(never)]
unsafe fn solve<T: Scalar, const TRANSPOSED: bool, const LOWER: bool>(job: &TriangleVector<T>) {
    let is_wide_band = (MIN_WIDE_BAND..job.a.shape.cols).contains(&job.a.columns.diagonals.width());
    // SAFETY: both take any valid job.
    unsafe {
        match !T::IS_COMPLEX && is_wide_band {
            true => substitute::<T, TRANSPOSED, LOWER, true>(job),
            false => substitute::<T, TRANSPOSED, LOWER, false>(job),
        }
    }
}

/// Each unknown waits for the one before it. So that one is kept in a register, and its term is
/// the last to be subtracted.
#[inline(always)]
unsafe fn substitute<T: Scalar, const TRANSPOSED: bool, const LOWER: bool, const WIDE: bool>(
    job: &TriangleVector<T>,
) {
    let n = job.a.shape.cols;
    let conjugates = job.a.columns.conjugate;
    let is_unit = job.diag == Diag::Unit;
    let mut unknown = T::ZERO;
    for nth in 0..n {
        let row = opaque(if LOWER { nth } else { n - 1 - nth } as isize) as usize;
        let (len, [mut entries, mut x]) = towards_diagonal::<T, TRANSPOSED, LOWER>(job, row);
        if WIDE {
            // A band with a long leading dimension skips too many lines for the hardware to follow.
            let ahead = if LOWER { row + PREFETCH_ROWS } else { row.wrapping_sub(PREFETCH_ROWS) };
            let diagonal = job.a.columns.col(ahead).at(ahead);
            prefetch(diagonal);
            prefetch(
                diagonal.wrapping_offset(if LOWER == TRANSPOSED { -1 } else { 1 } * len as isize),
            );
        }
        // SAFETY: the row has `len` entries before its diagonal one, which is read only if stored.
        unsafe {
            let own = job.x.at(row);
            unknown = match len.checked_sub(1) {
                None => *own,
                Some(further) => {
                    let sum = match WIDE {
                        true => dot_in_pairs(further, &mut entries, &mut x),
                        false => dot(further, &mut entries, &mut x),
                    };
                    let rest = *own - sum.total(conjugates, false);
                    rest - conj_if(conjugates, *entries.advance()) * unknown
                }
            };
            if !is_unit {
                unknown = Pivot::divide(unknown, conj_if(conjugates, *entries.ptr));
            }
            *own = unknown;
        }
    }
}

/// Unlike the vector kernel, this takes column vectors of any stride.
#[inline(always)]
pub unsafe fn rank_update<T: Scalar>(job: &RankUpdate<T>) {
    // SAFETY: the terms are the job's, whose vectors fit it.
    unsafe {
        match &job.second {
            None => add_terms(job, [&job.first]),
            Some(second) => add_terms(job, [&job.first, second]),
        }
    }
}

#[inline(always)]
unsafe fn add_terms<T: Scalar, const N: usize>(job: &RankUpdate<T>, terms: [&Term<T>; N]) {
    let a = job.a;
    let window = job.rows.clone();
    let terms = terms.map(|term| *term);
    for col in job.cols.clone() {
        let col = opaque(col as isize) as usize;
        let Range { start, end } = a.diagonals.rows(col, &window);
        let column = a.col(col);
        let mut entries = Cursor::of(column, start, true);
        let mut inputs = terms.map(|term| Cursor::of(term.u.0, start, true));
        // SAFETY: the column has these rows, and so has each `u`. Each `v` has the column.
        unsafe {
            let multiplier = |Term { alpha, u, v }: Term<T>| {
                Multiplier::new(alpha * conj_if(v.1, *v.0.at(col)), u.1)
            };
            let multipliers = terms.map(multiplier);
            for _ in start..end {
                let entry = entries.advance();
                let mut sum = *entry;
                for i in 0..N {
                    sum += multipliers[i].times(*inputs[i].advance());
                }
                *entry = sum;
            }
            if T::IS_COMPLEX && job.hermitian && (start..end).contains(&col) {
                *column.at(col) = T::from_real((*column.at(col)).re());
            }
        }
    }
}
