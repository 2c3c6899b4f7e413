//! Matrix-vector products, all from one kernel over a group of columns.
//!
//! The kernel does several axpys, several dot products, or both at once, so that the vectors are
//! loaded once for the group and a symmetric matrix is read once. Rows that only some of the
//! group's columns have, at the edge of a triangle or a band, are done under masks where those are
//! cheap, and else one by one.

use super::Columns;
use super::edge::{edge_bits, load, mask_of, mul_add};
use crate::simd::native::{Floats, Lanes, opaque};
use crate::strided::{Diagonals, StridedVec};
use core::ops::Range;
use ferroblas_types::Scalar;

/// The most columns in a group. Dot products keep their bits when the work is cut between columns
/// at multiples of this, and axpys when it is cut anywhere between rows, but not between columns.
pub const GROUP: usize = 8;

/// The most of a vector to sweep along before moving to the next columns. It stays in L2.
pub const WINDOW_BYTES: usize = 64 << 10;

/// The order beyond which a triangle is in no cache of one core.
const FAR: usize = 1024;

/// A product of a block of a matrix with a contiguous vector, added to another.
#[derive(Clone)]
pub struct Gemv<T> {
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
unsafe impl<T: Sync> Sync for Gemv<T> {}

/// Runs `$body` for groups of `$g` columns that cover `$cols`, from the first or from the last.
macro_rules! for_groups {
    ($cols:expr, $widest:expr, $most:expr, $forward:expr, |$g:ident, $col:ident| $body:expr) => {{
        let core::ops::Range { mut start, mut end } = $cols.clone();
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
pub(super) use for_groups;

/// The widest group whose factors, or sums, take eight registers. Without a fused multiply-add the
/// products need registers too, and it is half as wide.
pub(super) const fn widest<T: Scalar, S: Floats<T::Real>>() -> usize {
    GROUP >> T::IS_COMPLEX as u8 >> !S::FUSES as u8
}

/// The widest group that is given ragged edges.
const fn widest_ragged<T: Scalar, S: Floats<T::Real>>() -> usize {
    match () {
        () if S::MASKS => widest::<T, S>(),
        () if S::FUSES => GROUP / 2,
        () => GROUP / 4,
    }
}

/// The widest group whose ragged edges are a small part of its work. It is one column unless the
/// columns are contiguous.
#[inline(always)]
pub(super) fn worthwhile<T>(a: &Columns<T>) -> usize {
    if a.start.rs == 1 { (a.diagonals.width() / 8).clamp(1, GROUP) } else { 1 }
}

/// `y[i] += alpha a[i, j] x[j]` if `AXPY`, and `y[j] += alpha a[i, j] x[i]` if `DOT`.
#[inline(always)]
pub unsafe fn gemv<T: Scalar, S: Floats<T::Real>, const AXPY: bool, const DOT: bool>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
) {
    let job = &job.clone();
    let (mut cols, conjugate) = (job.cols.clone(), job.a.conjugate);
    if job.a.diagonals == Diagonals::ALL && job.a.start.rs == 1 {
        // A group takes a column from each of several bands, so that its streams run on into the
        // next group's. On Zen 5 that doubles the rate from L2. An odd distance keeps the streams
        // in different sets of the cache.
        while cols.start + widest::<T, S>() <= cols.end {
            let bands = (cols.end - cols.start) / widest::<T, S>();
            let apart = if bands < GROUP { bands } else { (bands - 1) | 1 };
            for col in cols.start..cols.start + apart {
                let at = (opaque(col as isize) as usize, Some(apart));
                // SAFETY: the module's terms.
                unsafe {
                    let rows = &job.rows;
                    match const { widest::<T, S>() } {
                        2 => group::<T, S, 2, AXPY, DOT>(lanes, job, at, rows, conjugate),
                        4 => group::<T, S, 4, AXPY, DOT>(lanes, job, at, rows, conjugate),
                        _ => group::<T, S, 8, AXPY, DOT>(lanes, job, at, rows, conjugate),
                    }
                }
            }
            cols.start += apart * widest::<T, S>();
        }
    }
    for_groups!(cols, widest_ragged::<T, S>(), worthwhile(&job.a), true, |G, col| {
        // SAFETY: the module's terms.
        unsafe { group::<T, S, G, AXPY, DOT>(lanes, job, (col, None), &job.rows, conjugate) }
    });
}

/// The product with the symmetric or Hermitian matrix of which `job.a` is a triangle. Its
/// diagonals leave the main one out, but that is stored, and is read here.
#[inline(always)]
pub unsafe fn symv<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
    hermitian: bool,
) {
    let job = &job.clone();
    // A matrix that comes from memory wants more streams, even if its factors leave the registers.
    let is_far = job.a.diagonals.width().min(job.rows.len()) > FAR;
    let near = if S::MASKS { GROUP } else { widest::<T, S>() / 2 };
    let most = worthwhile(&job.a).min(if is_far { GROUP } else { near });
    let conjugate_dots = job.a.conjugate != hermitian;
    for_groups!(job.cols, widest::<T, S>(), most, true, |G, col| {
        // SAFETY: the module's terms.
        unsafe { group::<T, S, G, true, true>(lanes, job, (col, None), &job.rows, conjugate_dots) }
    });
}

#[inline(always)]
pub(super) unsafe fn entry<T: Scalar>(column: StridedVec<T>, row: usize, conjugate: bool) -> T {
    // SAFETY: the caller's promise.
    let stored = unsafe { *column.at(row) };
    if conjugate { stored.conj() } else { stored }
}

/// The kernel, for the rows in `window` of `G` columns from `col`, which are adjacent, or so many
/// `apart` in a full matrix with contiguous columns. The dot products see the matrix conjugated if
/// `conjugate_dots`. `x` may be `y` when the columns' own rows are not in the window. Doing both
/// jobs makes it a symmetric product, which adds the main diagonal. `G` is no more than
/// [`worthwhile`] allows.
#[inline(always)]
pub(super) unsafe fn group<
    T: Scalar,
    S: Floats<T::Real>,
    const G: usize,
    const AXPY: bool,
    const DOT: bool,
>(
    lanes: Lanes<T, S>,
    &Gemv { a, alpha, x, y, .. }: &Gemv<T>,
    (col, apart): (usize, Option<usize>),
    window: &Range<usize>,
    conjugate_dots: bool,
) {
    let (s, len) = (lanes.simd, Lanes::<T, S>::LEN);
    let (is_full, apart) = (apart.is_some(), apart.unwrap_or(1));
    let mut a = if is_full { Columns { curve: 0, ..a } } else { a };
    if G > 1 {
        a.start.rs = 1;
    }
    let (first, last) = match is_full || a.diagonals == Diagonals::ALL {
        true => (window.clone(), window.clone()),
        false => (a.diagonals.rows(col, window), a.diagonals.rows(col + G - 1, window)),
    };
    let vectors_help = G > 1 || (a.start.rs == 1 && a.diagonals.width() > 3);
    let common = last.start..if vectors_help { first.end.max(last.start) } else { last.start };
    let times_alpha =
        |value: T| if T::IS_COMPLEX && alpha == T::ONE { value } else { alpha * value };

    // SAFETY: rows of these columns that are stored and in the window, and their entries of x and
    // y.
    unsafe {
        let (columns, mut scalars) = (a.group::<G>(col, apart), [T::ZERO; G]);
        let mut factors = [lanes.factor(T::ZERO); G];
        for g in 0..G {
            if AXPY {
                scalars[g] = times_alpha(*x.add(col + g * apart));
                factors[g] = lanes.factor_of_conjugate(scalars[g], a.conjugate);
                if const { S::MASKS && !T::IS_COMPLEX } {
                    // The same value, in one instruction.
                    let entry = s.splat((*x.add(col + g * apart)).re());
                    factors[g].direct = s.mul(entry, s.splat(alpha.re()));
                }
                // Swapping the factor now lets the group share one swap of its sum.
                factors[g].crossed = s.swap_pairs(factors[g].crossed);
            }
        }

        let (mut direct, mut crossed) = ([s.zero(); G], [s.zero(); G]);
        // Takes in `$n` vectors of rows, or a prefix of one. At an edge, `$edge` has the bits of the
        // lanes that any column has, and of those that the last one has.
        macro_rules! step {
            ($row:expr, $n:expr, $prefix:expr, $edge:expr) => {{
                let edge: Option<(u32, u32)> = $edge;
                let any = mask_of::<T, S>(s, edge, None);
                let [mut input, mut sum, mut second] = [[s.zero(); $n]; 3];
                for i in 0..$n {
                    if DOT {
                        input[i] = load(lanes, x.add($row + i * len), $prefix, any);
                    }
                    if AXPY {
                        sum[i] = load(lanes, y.add($row + i * len), $prefix, any);
                    }
                }
                for g in 0..G {
                    let own = mask_of::<T, S>(s, edge, Some(G - 1 - g));
                    for i in 0..$n {
                        let from = columns[g].ptr.wrapping_add($row + i * len);
                        let entries = load(lanes, from, $prefix, own);
                        if const { AXPY && !T::IS_COMPLEX && G == GROUP } && g >= 2 {
                            // With short columns, the next group waits for the sum that has y.
                            second[i] = mul_add(lanes, entries, factors[g].direct, second[i], own);
                        } else if AXPY {
                            sum[i] = mul_add(lanes, entries, factors[g].direct, sum[i], own);
                        }
                        if AXPY && T::IS_COMPLEX {
                            second[i] = mul_add(lanes, entries, factors[g].crossed, second[i], own);
                        }
                        if DOT {
                            direct[g] = mul_add(lanes, entries, input[i], direct[g], own);
                        }
                        if DOT && T::IS_COMPLEX {
                            let swapped = s.swap_pairs(input[i]);
                            crossed[g] = mul_add(lanes, entries, swapped, crossed[g], own);
                        }
                    }
                }
                for i in 0..if AXPY { $n } else { 0 } {
                    let (to, sum, second) = (y.add($row + i * len), sum[i], second[i]);
                    let second = if T::IS_COMPLEX { s.swap_pairs(second) } else { second };
                    let sum = if T::IS_COMPLEX || G > GROUP / 2 { s.add(sum, second) } else { sum };
                    if S::MASKS
                        && let Some(any) = any
                    {
                        s.store_masked(to.cast(), sum, any);
                    } else {
                        lanes.store_some(to, sum, $prefix);
                    }
                }
            }};
        }
        let has_masked_edges = const { S::MASKS && G > 1 } && !is_full;
        let mut row = common.start;
        macro_rules! edge_before {
            ($end:expr) => {
                while row < $end {
                    row = opaque(row as isize) as usize;
                    let bits =
                        edge_bits::<T, S>(a.diagonals, col + G - 1, row, first.start..last.end);
                    step!(row, 1, None, Some(bits));
                    row += len;
                }
            };
        }
        if const { S::MASKS && G > 1 } && has_masked_edges {
            // All groups share one grid of vectors, so that a load of y meets a whole store.
            row = first.start - (first.start - window.start) % len;
            edge_before!(common.start);
        }
        if const { S::MASKS && G == GROUP } {
            // A few vectors from each column in turn come faster from L2, above all if they cross
            // cache lines.
            while row + 4 * len <= common.end {
                step!(row, 4, None, None);
                row += 4 * len;
            }
        }
        while row + len <= common.end {
            step!(row, 1, None, None);
            row += len;
        }
        if const { S::MASKS && G > 1 } && has_masked_edges && last.end > common.end {
            edge_before!(last.end);
        } else if row < common.end {
            step!(row, 1, Some(lanes.first(common.end - row)), None);
        }

        let mut dots = lanes.finish_dots(direct, crossed, conjugate_dots);
        macro_rules! single {
            ($column:expr, $scalar:expr, $dot:expr, $row:expr) => {{
                if AXPY {
                    *y.add($row) += entry($column, $row, a.conjugate) * $scalar;
                }
                if DOT {
                    $dot += entry($column, $row, conjugate_dots) * *x.add($row);
                }
            }};
        }
        let (head, tail) = (common.start - first.start, last.end.max(common.end) - common.end);
        let is_whole_triangle = |edge: usize| edge == 0 || edge == G - 1;
        if const { S::MASKS && G > 1 } || is_full || (G == 1 && vectors_help) {
            // No edge is left.
        } else if const { G > 1 }
            && common.end == first.end
            && is_whole_triangle(head)
            && is_whole_triangle(tail)
        {
            // The usual edges, whose loops unroll.
            if head > 0 {
                for row in 0..G - 1 {
                    for g in 0..row + 1 {
                        single!(columns[g], scalars[g], dots[g], first.start + row);
                    }
                }
            }
            if tail > 0 {
                for row in 0..G - 1 {
                    for g in row + 1..G {
                        single!(columns[g], scalars[g], dots[g], first.end + row);
                    }
                }
            }
        } else {
            // Rare, so these loops are kept from unrolling, and the arrays that they index apart.
            let (scalars, mut sums) = (scalars, dots);
            for g in 0..if G == 1 { 1 } else { opaque(G as isize) as usize } {
                let (column, rows) = (a.col(col + g), a.diagonals.rows(col + g, window));
                for edge in
                    [rows.start..rows.end.min(common.start), rows.start.max(common.end)..rows.end]
                {
                    for row in edge {
                        single!(column, scalars[g % G], sums[g % G], opaque(row as isize) as usize);
                    }
                }
            }
            dots = sums;
        }
        for g in 0..if DOT { G } else { 0 } {
            if AXPY {
                let (entry, x) = (entry(columns[g], col + g, a.conjugate), *x.add(col + g));
                dots[g] += match T::IS_COMPLEX && conjugate_dots != a.conjugate {
                    true => T::from_parts(x.re() * entry.re(), x.im() * entry.re()),
                    false => x * entry,
                };
            }
            *y.add(col + g * apart) += times_alpha(dots[g]);
        }
    }
}
