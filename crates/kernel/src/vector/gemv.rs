//! Matrix-vector products: gemv, symv, and their band and packed forms.
//!
//! All are one kernel, [`group`], which runs down `G` columns of A at once. For `y += A x` it does
//! `G` axpys, and so loads and stores each vector of y once for the whole group. For `y += Aᵀ x` it
//! does `G` dot products, and loads each vector of x once. For a symmetric matrix it does both, so
//! that the stored triangle is read once.
//!
//! In a triangle or a band, the columns of a group start and end at different rows:
//!
//! ```text
//!                   g = 0 1 2 3
//!     first.start       x            ┐
//!                       x x          │ head
//!                       x x x        ┘
//!     last.start        x x x x      ┐
//!                       x x x x      │ body: rows that every column has, in whole vectors
//!                       x x x x      ┘
//!     first.end           x x x      ┐
//!                           x x      │ tail
//!                             x      ┘
//!     last.end
//! ```
//!
//! The head and the tail are the *edges*. With AVX-512 they are done in vectors under masks, and
//! otherwise entry by entry.

use super::Columns;
use super::edge::{EdgeLanes, load, mul_add};
use crate::simd::native::{Factor, Floats, Lanes, opaque};
use crate::strided::{Diagonals, StridedVec};
use core::ops::Range;
use ferroblas_types::Scalar;

/// The most columns in a group. Dot products keep their bits if the work is cut between columns at
/// multiples of this. Axpys keep theirs if it is cut between any rows, but not between columns.
pub const GROUP: usize = 8;

/// Long columns are taken in windows of this many bytes, so that the part of the vector that every
/// group passes over stays in L2.
pub const WINDOW_BYTES: usize = 64 << 10;

/// A triangle of more than this order fits no cache of one core.
const MAX_CACHED_ORDER: usize = 1024;

/// A band needs this many diagonals for each column of a group, or the edges take too much time.
const DIAGONALS_PER_COLUMN: usize = 8;
/// A single column of a band is done in vectors only if the band has this many diagonals.
const MIN_VECTOR_DIAGONALS: usize = 4;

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

// SAFETY: the pointers are dereferenced only by unsafe kernels, whose callers rule out data races.
unsafe impl<T: Sync> Sync for Gemv<T> {}

/// Covers `$cols` with groups of 8, then 4, 2 and 1 columns, and runs `$body` for each, with the
/// constant `$g` as its width and `$col` as its first column. Groups wider than the constant
/// `$widest` are not compiled, and those wider than `$most` are not used.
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

/// The widest group that gemv compiles with edges.
const fn widest_with_edges<T: Scalar, S: Floats<T::Real>>() -> usize {
    match () {
        () if S::MASKS => widest::<T, S>(),
        () if S::FUSES => GROUP / 2,
        () => GROUP / 4,
    }
}

/// The widest group of `a` whose edges are a small part of its work. It is one column unless the
/// columns are contiguous.
#[inline(always)]
pub(super) fn widest_for<T>(a: &Columns<T>) -> usize {
    if a.start.rs == 1 { (a.diagonals.width() / DIAGONALS_PER_COLUMN).clamp(1, GROUP) } else { 1 }
}

/// `y[i] += alpha a[i, j] x[j]` if `AXPY`, and `y[j] += alpha a[i, j] x[i]` if `DOT`.
///
/// # Safety
/// The block's entries on the diagonals of `job.a` are readable, and so are their entries of x.
/// Their entries of y are initialised and writable, and no other thread uses them.
#[inline(always)]
pub unsafe fn gemv<T: Scalar, S: Floats<T::Real>, const AXPY: bool, const DOT: bool>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
) {
    let job = &job.clone();
    let conjugate = job.a.conjugate;
    let mut cols = job.cols.clone();
    if job.a.diagonals == Diagonals::ALL && job.a.start.rs == 1 {
        // The columns are cut into `G` equal ranges, and a group takes one column from each. So
        // each of its `G` streams runs on into a stream of the next group, which on Zen 5 doubles
        // the rate from L2. An odd spacing keeps the streams in different sets of the cache.
        while cols.start + widest::<T, S>() <= cols.end {
            let groups = (cols.end - cols.start) / widest::<T, S>();
            let spacing = if groups < GROUP { groups } else { (groups - 1) | 1 };
            for col in cols.start..cols.start + spacing {
                let at = (opaque(col as isize) as usize, Some(spacing));
                let rows = &job.rows;
                // SAFETY: the matrix is full, with contiguous columns. The group's last column is
                // under `cols.start + spacing * G`, which is at most `cols.end`.
                unsafe {
                    match const { widest::<T, S>() } {
                        2 => group::<T, S, 2, AXPY, DOT>(lanes, job, at, rows, conjugate),
                        4 => group::<T, S, 4, AXPY, DOT>(lanes, job, at, rows, conjugate),
                        _ => group::<T, S, 8, AXPY, DOT>(lanes, job, at, rows, conjugate),
                    }
                }
            }
            cols.start += spacing * widest::<T, S>();
        }
    }
    for_groups!(cols, widest_with_edges::<T, S>(), widest_for(&job.a), true, |G, col| {
        // SAFETY: the group lies within `cols`, and is no wider than `widest_for` allows.
        unsafe { group::<T, S, G, AXPY, DOT>(lanes, job, (col, None), &job.rows, conjugate) }
    });
}

/// The product with the symmetric or Hermitian matrix of which `job.a` is a triangle.
///
/// # Safety
/// As for [`gemv`], with both kinds of product. The diagonals of `job.a` leave the main one out,
/// but that is readable too.
#[inline(always)]
pub unsafe fn symv<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    job: &Gemv<T>,
    hermitian: bool,
) {
    let job = &job.clone();
    // A matrix that comes from memory gains more from further streams than it loses when the
    // factors of a wide group spill from the registers.
    let from_memory = job.a.diagonals.width().min(job.rows.len()) > MAX_CACHED_ORDER;
    let without_spills = if S::MASKS { GROUP } else { widest::<T, S>() / 2 };
    let most = widest_for(&job.a).min(if from_memory { GROUP } else { without_spills });
    let conjugate_dots = job.a.conjugate != hermitian;
    for_groups!(job.cols, widest::<T, S>(), most, true, |G, col| {
        // SAFETY: the group lies within `job.cols`, and is no wider than `widest_for` allows.
        unsafe { group::<T, S, G, true, true>(lanes, job, (col, None), &job.rows, conjugate_dots) }
    });
}

/// # Safety
/// Entry `row` of `column` is readable.
#[inline(always)]
pub(super) unsafe fn entry<T: Scalar>(column: StridedVec<T>, row: usize, conjugate: bool) -> T {
    // SAFETY: this is the one entry that the caller vouches for.
    let stored = unsafe { *column.at(row) };
    if conjugate { stored.conj() } else { stored }
}

/// The kernel, for the rows in `window` of `G` columns from `col`. The columns are adjacent, unless
/// a `spacing` is given. The dot products see the stored matrix conjugated if `conjugate_dots`.
/// With both `AXPY` and `DOT` this is a symmetric product, and it adds the main diagonal too.
///
/// # Safety
/// As for [`gemv`], for these rows and columns. `G` is no more than [`widest_for`] allows, and with
/// a `spacing` the matrix is full and has contiguous columns. `x` may be `y` if no index of a
/// column is in `window`.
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
    (col, spacing): (usize, Option<usize>),
    window: &Range<usize>,
    conjugate_dots: bool,
) {
    let s = lanes.simd;
    let is_full = spacing.is_some();
    let spacing = spacing.unwrap_or(1);
    // These two values are known to hold already. Setting them lets the compiler use them.
    let mut a = if is_full { Columns { curve: 0, ..a } } else { a };
    if G > 1 {
        a.start.rs = 1;
    }
    let (first, last) = match is_full || a.diagonals == Diagonals::ALL {
        true => (window.clone(), window.clone()),
        false => (a.diagonals.rows(col, window), a.diagonals.rows(col + G - 1, window)),
    };
    let uses_vectors = G > 1 || (a.start.rs == 1 && a.diagonals.width() >= MIN_VECTOR_DIAGONALS);
    let body = last.start..if uses_vectors { first.end.max(last.start) } else { last.start };
    let rows = Rows { first, last, body };
    let times_alpha =
        |value: T| if T::IS_COMPLEX && alpha == T::ONE { value } else { alpha * value };

    let columns = a.group::<G>(col, spacing);
    let mut scalars = [T::ZERO; G];
    let mut factors = [lanes.factor(T::ZERO); G];
    for g in 0..G {
        if AXPY {
            // SAFETY: for axpys, x has an entry for each column.
            let x = unsafe { *x.add(col + g * spacing) };
            scalars[g] = times_alpha(x);
            factors[g] = lanes.factor_of_conjugate(scalars[g], a.conjugate);
            if const { S::MASKS && !T::IS_COMPLEX } {
                // The same value, which AVX-512 loads, broadcasts and multiplies in one
                // instruction.
                factors[g].direct = s.mul(s.splat(x.re()), s.splat(alpha.re()));
            }
            // With the factors swapped here, the group needs only one swap, of its sum.
            factors[g].crossed = s.swap_pairs(factors[g].crossed);
        }
    }
    let group = Group::<T, S, G, AXPY, DOT> {
        lanes,
        a,
        col,
        x,
        y,
        conjugate_dots,
        columns: &columns,
        scalars: &scalars,
        factors: &factors,
    };

    let mut sums = DotSums { direct: [s.zero(); G], crossed: [s.zero(); G] };
    let masks_edges = const { S::MASKS && G > 1 } && !is_full;
    // SAFETY: `rows` has the group's stored rows in `window`. The body is empty unless the columns
    // are contiguous.
    unsafe { group.vector_rows(&mut sums, &rows, window, masks_edges) };
    let mut dots = lanes.finish_dots(sums.direct, sums.crossed, conjugate_dots);

    if const { S::MASKS && G > 1 } || is_full || (G == 1 && uses_vectors) {
        // The vectors have covered every row.
    } else if const { G > 1 } && rows.has_triangular_edges(G) {
        // SAFETY: each edge is empty or a whole triangle of stored rows in `window`.
        unsafe { group.triangular_edges(&mut dots, &rows) };
    } else {
        // SAFETY: the group's stored rows in `window` are accessible.
        dots = unsafe { group.irregular_edges(dots, &rows.body, window) };
    }

    for g in 0..if DOT { G } else { 0 } {
        // SAFETY: for dot products, y has an entry for each column. A symmetric product has
        // adjacent columns, an entry of x for each, and a readable main diagonal.
        unsafe {
            if AXPY {
                let diagonal = entry(columns[g], col + g, a.conjugate);
                let x = *x.add(col + g);
                let is_hermitian = T::IS_COMPLEX && conjugate_dots != a.conjugate;
                dots[g] += match is_hermitian {
                    true => T::from_parts(x.re() * diagonal.re(), x.im() * diagonal.re()),
                    false => x * diagonal,
                };
            }
            *y.add(col + g * spacing) += times_alpha(dots[g]);
        }
    }
}

/// The rows of a group, as in the sketch at the top of this file.
struct Rows {
    /// The rows of its first column.
    first: Range<usize>,
    /// The rows of its last column.
    last: Range<usize>,
    /// The rows that are done in vectors without an edge's masks.
    body: Range<usize>,
}

impl Rows {
    #[inline(always)]
    fn head_len(&self) -> usize {
        self.body.start - self.first.start
    }

    #[inline(always)]
    fn tail_len(&self) -> usize {
        self.last.end.max(self.body.end) - self.body.end
    }

    /// Whether each edge of `width` columns is either empty or a whole triangle, as it is unless
    /// the window or the matrix cuts it off.
    #[inline(always)]
    fn has_triangular_edges(&self, width: usize) -> bool {
        let is_regular = |len: usize| len == 0 || len == width - 1;
        self.body.end == self.first.end
            && is_regular(self.head_len())
            && is_regular(self.tail_len())
    }
}

/// The lane-wise sums of a group's dot products, as [`Lanes::finish_dots`] takes them.
struct DotSums<V, const G: usize> {
    direct: [V; G],
    crossed: [V; G],
}

/// What stays the same while a group runs down its rows. The arrays are borrowed, so that the
/// compiler can keep the other fields in registers before it has unrolled the loops that index
/// them.
struct Group<'a, T: Scalar, S: Floats<T::Real>, const G: usize, const AXPY: bool, const DOT: bool> {
    lanes: Lanes<T, S>,
    a: Columns<T>,
    /// The index of the first column.
    col: usize,
    x: *const T,
    y: *mut T,
    conjugate_dots: bool,
    columns: &'a [StridedVec<T>; G],
    /// For axpys, `alpha x[j]` for each column.
    scalars: &'a [T; G],
    /// The same in vectors.
    factors: &'a [Factor<S::Register>; G],
}

impl<T: Scalar, S: Floats<T::Real>, const G: usize, const AXPY: bool, const DOT: bool>
    Group<'_, T, S, G, AXPY, DOT>
{
    /// Does the body, and both edges too if `masks_edges`.
    ///
    /// # Safety
    /// `rows` has the group's stored rows in `window`. Those are accessible in A, x and y, and the
    /// columns are contiguous unless the body is empty.
    #[inline(always)]
    unsafe fn vector_rows(
        &self,
        sums: &mut DotSums<S::Register, G>,
        rows: &Rows,
        window: &Range<usize>,
        masks_edges: bool,
    ) {
        let len = Lanes::<T, S>::LEN;
        let Rows { first, last, body } = rows;
        let mut row = body.start;
        // SAFETY: a step without masks ends at or before `body.end`, and starts at or after
        // `body.start`, so every column has its rows. The other steps mask off all further rows.
        unsafe {
            if const { S::MASKS && G > 1 } && masks_edges {
                // All groups use one grid of vectors, so that a load of y matches the last group's
                // store, and can be forwarded from it.
                row = first.start - (first.start - window.start) % len;
                row = self.masked_edge(sums, rows, row, body.start);
            }
            if const { S::MASKS && G == GROUP } {
                // Several vectors from each column in turn come faster from L2 than single ones,
                // above all if they cross cache lines.
                while row + 4 * len <= body.end {
                    self.step::<4>(sums, row, None, None);
                    row += 4 * len;
                }
            }
            while row + len <= body.end {
                self.step::<1>(sums, row, None, None);
                row += len;
            }
            if const { S::MASKS && G > 1 } && masks_edges && last.end > body.end {
                self.masked_edge(sums, rows, row, last.end);
            } else if row < body.end {
                self.step::<1>(sums, row, Some(self.lanes.first(body.end - row)), None);
            }
        }
    }

    /// Does vectors of rows from `row` under masks, until it has passed `end`. Returns the next
    /// row.
    ///
    /// # Safety
    /// `S::MASKS` is true, the columns are contiguous, and `rows` has their accessible rows.
    #[inline(always)]
    unsafe fn masked_edge(
        &self,
        sums: &mut DotSums<S::Register, G>,
        rows: &Rows,
        mut row: usize,
        end: usize,
    ) -> usize {
        while row < end {
            row = opaque(row as isize) as usize;
            let all_rows = rows.first.start..rows.last.end;
            let edge = EdgeLanes::new::<T, S>(self.a.diagonals, self.col + G - 1, row, all_rows);
            // SAFETY: `edge` chooses only lanes in `rows`, and for each column only stored ones.
            unsafe { self.step::<1>(sums, row, None, Some(edge)) };
            row += Lanes::<T, S>::LEN;
        }
        row
    }

    /// Does `N` vectors of rows from `row`. With `N` of one, a `prefix` or an `edge` may choose
    /// some of the lanes.
    ///
    /// # Safety
    /// The columns are contiguous, and the chosen rows are accessible in them, and in x and y.
    #[inline(always)]
    unsafe fn step<const N: usize>(
        &self,
        dots: &mut DotSums<S::Register, G>,
        row: usize,
        prefix: Option<S::Prefix>,
        edge: Option<EdgeLanes>,
    ) {
        let &Self { lanes, x, y, columns, factors, .. } = self;
        let s = lanes.simd;
        let len = Lanes::<T, S>::LEN;
        let any_column = EdgeLanes::of_any_column::<T, S>(s, edge);
        // The axpys go to two sums. For complex types `second` takes the crossed products. For real
        // ones it shortens the chain of additions to y, which the next group waits for if the
        // columns are short.
        let [mut input, mut sum, mut second] = [[s.zero(); N]; 3];
        for i in 0..N {
            // SAFETY: the loads touch only the chosen rows of x and y.
            unsafe {
                if DOT {
                    input[i] = load(lanes, x.add(row + i * len), prefix, any_column);
                }
                if AXPY {
                    sum[i] = load(lanes, y.add(row + i * len), prefix, any_column);
                }
            }
        }
        for g in 0..G {
            let own = EdgeLanes::of_column::<T, S>(s, edge, G - 1 - g);
            for i in 0..N {
                let from = columns[g].ptr.wrapping_add(row + i * len);
                // SAFETY: the load touches only the chosen rows that this column has.
                let entries = unsafe { load(lanes, from, prefix, own) };
                if const { AXPY && !T::IS_COMPLEX && G == GROUP } && g >= 2 {
                    second[i] = mul_add(lanes, entries, factors[g].direct, second[i], own);
                } else if AXPY {
                    sum[i] = mul_add(lanes, entries, factors[g].direct, sum[i], own);
                }
                if AXPY && T::IS_COMPLEX {
                    second[i] = mul_add(lanes, entries, factors[g].crossed, second[i], own);
                }
                if DOT {
                    dots.direct[g] = mul_add(lanes, entries, input[i], dots.direct[g], own);
                }
                if DOT && T::IS_COMPLEX {
                    let swapped = s.swap_pairs(input[i]);
                    dots.crossed[g] = mul_add(lanes, entries, swapped, dots.crossed[g], own);
                }
            }
        }
        for i in 0..if AXPY { N } else { 0 } {
            let second = if T::IS_COMPLEX { s.swap_pairs(second[i]) } else { second[i] };
            let sum = if T::IS_COMPLEX || G > GROUP / 2 { s.add(sum[i], second) } else { sum[i] };
            // SAFETY: the store touches only the chosen rows of y.
            unsafe {
                let to = y.add(row + i * len);
                if S::MASKS
                    && let Some(mask) = any_column
                {
                    s.store_masked(to.cast(), sum, mask);
                } else {
                    lanes.store_some(to, sum, prefix);
                }
            }
        }
    }

    /// Does one entry of a column, whose axpy has the factor `scalar`, and whose dot product so far
    /// is `dot`.
    ///
    /// # Safety
    /// `row` is accessible in `column`, x and y.
    #[inline(always)]
    unsafe fn scalar_step(&self, column: StridedVec<T>, scalar: T, dot: &mut T, row: usize) {
        // SAFETY: only entry `row` of the column, of x and of y is touched.
        unsafe {
            if AXPY {
                *self.y.add(row) += entry(column, row, self.a.conjugate) * scalar;
            }
            if DOT {
                *dot += entry(column, row, self.conjugate_dots) * *self.x.add(row);
            }
        }
    }

    /// Does the usual edges entry by entry, in loops that the compiler unrolls.
    ///
    /// # Safety
    /// `rows` has the group's accessible rows, and [`Rows::has_triangular_edges`].
    #[inline(always)]
    unsafe fn triangular_edges(&self, dots: &mut [T; G], rows: &Rows) {
        let &Self { columns, scalars, .. } = self;
        if rows.head_len() > 0 {
            for i in 0..G - 1 {
                let row = rows.first.start + i;
                for g in 0..i + 1 {
                    // SAFETY: in a triangular head, column `g` starts at `first.start + g`.
                    unsafe { self.scalar_step(columns[g], scalars[g], &mut dots[g], row) };
                }
            }
        }
        if rows.tail_len() > 0 {
            for i in 0..G - 1 {
                let row = rows.first.end + i;
                for g in i + 1..G {
                    // SAFETY: in a triangular tail, column `g` ends before `first.end + g`.
                    unsafe { self.scalar_step(columns[g], scalars[g], &mut dots[g], row) };
                }
            }
        }
    }

    /// Does all rows outside `body` entry by entry, whatever the edges' shape, and returns `dots`
    /// with their terms added.
    ///
    /// Wide groups rarely come here, so `opaque` keeps these loops from being unrolled. They then
    /// index arrays in memory, and work on copies so that the originals can stay in registers.
    ///
    /// # Safety
    /// The columns are adjacent, and their stored rows in `window` are accessible in A, x and y.
    #[inline(always)]
    unsafe fn irregular_edges(
        &self,
        dots: [T; G],
        body: &Range<usize>,
        window: &Range<usize>,
    ) -> [T; G] {
        let scalars = *self.scalars;
        let mut sums = dots;
        for g in 0..if G == 1 { 1 } else { opaque(G as isize) as usize } {
            let column = self.a.col(self.col + g);
            let rows = self.a.diagonals.rows(self.col + g, window);
            for edge in [rows.start..rows.end.min(body.start), rows.start.max(body.end)..rows.end] {
                for row in edge {
                    let row = opaque(row as isize) as usize;
                    // SAFETY: `row` is in `rows`, which are this column's stored rows in `window`.
                    unsafe { self.scalar_step(column, scalars[g % G], &mut sums[g % G], row) };
                }
            }
        }
        sums
    }
}
