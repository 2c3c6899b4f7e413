//! Matrix-vector products and solves, all from one kernel over a group of columns.
//!
//! The kernel does several axpys, several dot products, or both at once, so that the vectors are
//! loaded once for the group and a symmetric matrix is read once. Rows that only some of the
//! group's columns have, at the edge of a triangle or a band, are few and are done one by one.

use super::Columns;
use crate::simd::native::{Floats, Lanes, opaque, prefetch};
use crate::strided::{Diagonals, Line};
use crate::triangle::Pivot;
use core::ops::Range;
use ferroblas_types::{Diag, Scalar, Uplo};

/// The most columns in a group. Dot products keep their bits when the work is cut between columns
/// at multiples of this, and axpys when it is cut anywhere between rows, but not between columns.
pub const GROUP: usize = 8;

/// The most of a vector to sweep along before moving to the next columns. It stays in L2.
pub const WINDOW_BYTES: usize = 64 << 10;

/// The order beyond which a triangle is in no cache of one core.
const FAR: usize = 1024;

/// A product of a block of a matrix with a contiguous vector, added to another.
#[derive(Clone)]
pub struct Sweep<T> {
    /// The matrix.
    pub a: Columns<T>,
    /// The rows of the block.
    pub rows: Range<usize>,
    /// The columns of the block.
    pub cols: Range<usize>,
    /// The factor of the product.
    pub alpha: T,
    /// The input, indexed from row or column 0.
    pub x: *const T,
    /// The output, indexed from row or column 0.
    pub y: *mut T,
}

// SAFETY: only addresses. Whoever follows them promises that no other thread conflicts.
unsafe impl<T: Sync> Sync for Sweep<T> {}

/// Runs `$body` for groups of `$g` columns that cover `$cols`, from the first or from the last.
macro_rules! for_groups {
    ($cols:expr, $widest:expr, $most:expr, $forward:expr, |$g:ident, $col:ident| $body:expr) => {{
        let Range { mut start, mut end } = $cols.clone();
        for_groups!(@each start, end, $widest, $most, $forward, |$g, $col| $body, 8 4 2 1);
    }};
    (
        @each $start:ident, $end:ident, $widest:expr, $most:expr, $forward:expr,
        |$g:ident, $col:ident| $body:expr, $($size:literal)+
    ) => {$(
        if const { $size <= $widest } && $size <= $most {
            const $g: usize = $size;
            while $start + $g <= $end {
                // Opaque, or the compiler keeps dozens of running offsets, on the stack.
                let $col = opaque((if $forward { $start } else { $end - $g }) as isize) as usize;
                if $forward { $start += $g } else { $end -= $g }
                $body;
            }
        }
    )+};
}

/// The widest group whose factors, or sums, take eight registers.
const fn widest<T: Scalar>() -> usize {
    GROUP >> T::IS_COMPLEX as u8
}

/// The widest group whose ragged edges are a small part of its work.
#[inline(always)]
fn worthwhile<T>(a: &Columns<T>) -> usize {
    let is_ragged = a.diagonals != Diagonals::ALL;
    if is_ragged { (a.diagonals.width() / 8).clamp(1, GROUP / 2) } else { GROUP }
}

/// `y[i] += alpha a[i, j] x[j]` if `AXPY`, and `y[j] += alpha a[i, j] x[i]` if `DOT`.
#[inline(always)]
pub unsafe fn sweep<T: Scalar, S: Floats<T::Real>, const AXPY: bool, const DOT: bool>(
    lanes: Lanes<T, S>,
    job: &Sweep<T>,
) {
    let job = &job.clone();
    let (mut cols, conjugate) = (job.cols.clone(), job.a.conjugate);
    if job.a.diagonals == Diagonals::ALL && job.a.start.rs == 1 {
        // A group takes a column from each of several bands, so that its streams run on into the
        // next group's. On Zen 5 that doubles the rate from L2. An odd distance keeps the streams
        // in different sets of the cache.
        while cols.start + widest::<T>() <= cols.end {
            let bands = (cols.end - cols.start) / widest::<T>();
            let apart = if bands < GROUP { bands } else { (bands - 1) | 1 };
            for col in cols.start..cols.start + apart {
                let at = (opaque(col as isize) as usize, Some(apart));
                // SAFETY: the module's terms.
                unsafe {
                    match T::IS_COMPLEX {
                        true => group::<T, S, 4, AXPY, DOT>(lanes, job, at, &job.rows, conjugate),
                        false => group::<T, S, 8, AXPY, DOT>(lanes, job, at, &job.rows, conjugate),
                    }
                }
            }
            cols.start += apart * widest::<T>();
        }
    }
    for_groups!(cols, GROUP / 2, worthwhile(&job.a), true, |G, col| {
        // SAFETY: the module's terms.
        unsafe { group::<T, S, G, AXPY, DOT>(lanes, job, (col, None), &job.rows, conjugate) }
    });
}

/// The product with the symmetric or Hermitian matrix of which `job.a` is a triangle. Its
/// diagonals leave the main one out, but that is stored, and is read here.
#[inline(always)]
pub unsafe fn symmetric<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &Sweep<T>,
    hermitian: bool,
) {
    let job = &job.clone();
    // A matrix that comes from memory wants more streams, even if its factors leave the registers.
    let is_far = job.a.diagonals.width().min(job.rows.len()) > FAR;
    let most = if is_far { GROUP } else { worthwhile(&job.a).min(widest::<T>() / 2) };
    // SAFETY: the module's terms.
    unsafe {
        for_groups!(job.cols, widest::<T>(), most, true, |G, col| {
            let conjugate_dots = job.a.conjugate != hermitian;
            group::<T, S, G, true, true>(lanes, job, (col, None), &job.rows, conjugate_dots);
            for j in col..col + G {
                let (entry, x) =
                    (entry(job.a.col(j), j, job.a.conjugate), job.alpha * *job.x.add(j));
                *job.y.add(j) += if hermitian {
                    T::from_parts(x.re() * entry.re(), x.im() * entry.re())
                } else {
                    x * entry
                };
            }
        });
    }
}

#[inline(always)]
unsafe fn entry<T: Scalar>(column: Line<T>, row: usize, conjugate: bool) -> T {
    // SAFETY: the caller's promise.
    let stored = unsafe { *column.at(row) };
    if conjugate { stored.conj() } else { stored }
}

/// The kernel, for the rows in `window` of `G` columns from `col`, which are adjacent, or so many
/// `apart` in a full matrix with contiguous columns. The dot products see the matrix conjugated if
/// `conjugate_dots`. `x` may be `y` when the columns' own rows are not in the window.
#[inline(always)]
unsafe fn group<
    T: Scalar,
    S: Floats<T::Real>,
    const G: usize,
    const AXPY: bool,
    const DOT: bool,
>(
    lanes: Lanes<T, S>,
    &Sweep { a, alpha, x, y, .. }: &Sweep<T>,
    (col, apart): (usize, Option<usize>),
    window: &Range<usize>,
    conjugate_dots: bool,
) {
    let (s, len) = (lanes.simd, Lanes::<T, S>::LEN);
    let (is_full, apart) = (apart.is_some(), apart.unwrap_or(1));
    let a = if is_full { Columns { curve: 0, ..a } } else { a };
    let (first, last) = match is_full || a.diagonals == Diagonals::ALL {
        true => (window.clone(), window.clone()),
        false => (a.diagonals.rows(col, window), a.diagonals.rows(col + G - 1, window)),
    };
    let vectors_help = is_full || (a.start.rs == 1 && a.diagonals.width() > 3);
    let common = last.start..if vectors_help { first.end.max(last.start) } else { last.start };
    let times_alpha =
        |value: T| if T::IS_COMPLEX && alpha == T::ONE { value } else { alpha * value };

    // SAFETY: rows of these columns that are stored and in the window, and their entries of x and
    // y.
    unsafe {
        let (mut columns, mut scalars) = ([a.col(col); G], [T::ZERO; G]);
        let mut factors = [lanes.factor(T::ZERO); G];
        for g in 0..G {
            if g > 0 {
                columns[g] = a.after(columns[g - 1], col + g - 1, apart);
            }
            if AXPY {
                scalars[g] = times_alpha(*x.add(col + g * apart));
                factors[g] = lanes.factor_of_conjugate(scalars[g], a.conjugate);
                // Swapping the factor now lets the group share one swap of its sum.
                factors[g].crossed = s.swap_pairs(factors[g].crossed);
            }
        }

        let (mut direct, mut crossed) = ([s.zero(); G], [s.zero(); G]);
        macro_rules! step {
            ($row:expr, $mask:expr) => {{
                let input = if DOT { lanes.load_some(x.add($row), $mask) } else { s.zero() };
                let mut sum = if AXPY { lanes.load_some(y.add($row), $mask) } else { s.zero() };
                let (swapped, mut second) = (s.swap_pairs(input), s.zero());
                for g in 0..G {
                    let entries = lanes.load_some(columns[g].ptr.wrapping_add($row), $mask);
                    if AXPY && !T::IS_COMPLEX && G == GROUP && g >= 2 {
                        // With short columns, the next group waits for the sum that has y in it.
                        second = s.mul_add(entries, factors[g].direct, second);
                    } else if AXPY {
                        sum = s.mul_add(entries, factors[g].direct, sum);
                    }
                    if AXPY && T::IS_COMPLEX {
                        second = s.mul_add(entries, factors[g].crossed, second);
                    }
                    if DOT {
                        direct[g] = s.mul_add(entries, input, direct[g]);
                    }
                    if DOT && T::IS_COMPLEX {
                        crossed[g] = s.mul_add(entries, swapped, crossed[g]);
                    }
                }
                if AXPY {
                    let second = if T::IS_COMPLEX { s.swap_pairs(second) } else { second };
                    let sum = if T::IS_COMPLEX || G > GROUP / 2 { s.add(sum, second) } else { sum };
                    lanes.store_some(y.add($row), sum, $mask);
                }
            }};
        }
        let mut row = common.start;
        while row + len <= common.end {
            step!(row, None);
            row += len;
        }
        if row < common.end {
            step!(row, Some(lanes.first(common.end - row)));
        }

        let mut dots = lanes.finish_dots(direct, crossed, conjugate_dots);
        macro_rules! single {
            ($g:expr, $row:expr) => {{
                let column = columns[$g];
                if AXPY {
                    *y.add($row) += entry(column, $row, a.conjugate) * scalars[$g];
                }
                if DOT {
                    dots[$g] += entry(column, $row, conjugate_dots) * *x.add($row);
                }
            }};
        }
        let (head, tail) = (common.start - first.start, last.end.max(common.end) - common.end);
        let is_whole_triangle = |edge: usize| edge == 0 || edge == G - 1;
        if is_full {
            // There are no edges.
        } else if common.end == first.end && is_whole_triangle(head) && is_whole_triangle(tail) {
            // The usual edges, whose loops unroll.
            if head > 0 {
                for row in 0..G - 1 {
                    for g in 0..row + 1 {
                        single!(g, first.start + row);
                    }
                }
            }
            if tail > 0 {
                for row in 0..G - 1 {
                    for g in row + 1..G {
                        single!(g, first.end + row);
                    }
                }
            }
        } else {
            for g in 0..G {
                let rows = a.diagonals.rows(col + g, window);
                for edge in
                    [rows.start..rows.end.min(common.start), rows.start.max(common.end)..rows.end]
                {
                    for row in edge {
                        // Keeps the compiler from making vector code of a loop of a few rounds.
                        let row = opaque(row as isize) as usize;
                        single!(g, row);
                    }
                }
            }
        }
        for g in 0..if DOT { G } else { 0 } {
            *y.add(col + g * apart) += times_alpha(dots[g]);
        }
    }
}

/// A triangular system `A x = b` or `Aᵀ x = b`, solved in place.
#[derive(Clone)]
pub struct Solve<T> {
    /// The matrix. Its diagonals leave the main one out; unless `diag` is unit, that is stored.
    pub a: Columns<T>,
    /// Which triangle that is.
    pub uplo: Uplo,
    /// Whether the main diagonal is read.
    pub diag: Diag,
    /// Whether the system is of the transpose.
    pub transposed: bool,
    /// The rows and columns of the block on the diagonal that is solved.
    pub block: Range<usize>,
    /// The contiguous vector, indexed from row 0.
    pub x: *mut T,
}

#[inline(always)]
pub unsafe fn solve<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Solve<T>) {
    let &Solve { a, uplo, diag, transposed, ref block, x } = job;
    let forward = (uplo == Uplo::Lower) != transposed;
    let rest = Sweep { a, rows: 0..0, cols: 0..0, alpha: -T::ONE, x, y: x };
    // A group's triangle must lie within the band.
    let most = (a.diagonals.width() / 8).clamp(1, GROUP);
    for_groups!(block, widest::<T>(), most, forward, |G, col| {
        let outside = if uplo == Uplo::Lower { col + G..block.end } else { block.start..col };
        // The hardware cannot foresee where the next group's columns start.
        let next = if forward { col + G } else { col.wrapping_sub(G) };
        let top = if uplo == Uplo::Lower { next } else { a.diagonals.rows(next, block).start };
        for g in 0..G {
            let start = a.col(next.wrapping_add(g)).at(top);
            prefetch(start);
            prefetch(start.wrapping_byte_add(64));
        }
        // SAFETY: the module's terms, and the group's own rows are not in the window.
        unsafe {
            if transposed {
                group::<T, S, G, false, true>(lanes, &rest, (col, None), &outside, a.conjugate);
            }
            // The group's own triangle, with its unknowns in the order in which they are found.
            let place = |nth: usize| if forward { col + nth } else { col + G - 1 - nth };
            let mut unknowns = [T::ZERO; G];
            for i in 0..G {
                let mut value = *x.add(place(i));
                for p in 0..i {
                    let (row, column) =
                        if transposed { (place(p), place(i)) } else { (place(i), place(p)) };
                    value -= entry(a.col(column), row, a.conjugate) * unknowns[p];
                }
                if diag == Diag::NonUnit {
                    value = Pivot::divide(value, entry(a.col(place(i)), place(i), a.conjugate));
                }
                (unknowns[i], *x.add(place(i))) = (value, value);
            }
            if !transposed {
                group::<T, S, G, true, false>(lanes, &rest, (col, None), &outside, false);
            }
        }
    });
}
