//! Solves with, and multiplies by, a small triangle: the leaves of trsm and trmm.
//! Every variant is reduced to `X U = B` or `B U`, with an upper triangle U: transposing turns a
//! left side into a right one, and reversing the columns turns lower into upper. The rows of X are
//! then independent right-hand sides, and vectors run down its columns. A few dozen rows are taken
//! at a time, and are copied to the stack unless their layout suits already.
//!
//! X is processed in *strips* of six columns, or four complex ones. A tile of a strip stays in
//! registers while it gets two kinds of term. Those from the columns to its left are a small gemm.
//! Those from its own columns come from the strip's triangle of U, one column after another.
//!
//! ```text
//!                X                          U
//!     ┌────────┬──────┬─────┐    ┌────────┬──────┬─────┐
//!     │  left  │ tile │     │     ╲       │ gemm │     │
//!     ├────────┼──────┤     │       ╲     │      │     │
//!     │        │      │     │         ╲   ├──────┤     │
//!     └────────┴──────┴─────┘             ╲ own  │     │
//!               strip                        ╲   │     │
//! ```
//!
//! A solve takes the strips from the left, and does the gemm first, since it needs finished
//! columns. A product takes them from the right, and does its own triangle first, since it needs
//! the columns' old values.

use crate::product::aliases_in_l1;
use crate::simd::native::{Floats, Lanes, opaque};
use crate::stack_buffer::StackBuffer;
use crate::strided::{Strided, pieces};
use crate::table::HostKernels;
use crate::vector::Axpby;
use core::{mem::MaybeUninit, ops::Range};
use ferroblas_types::{Diag, Real, Scalar, Uplo};
use num_traits::Float;

/// The columns of a strip. A complex strip has fewer, to leave registers for a column times `i`.
const fn strip_cols<T: Scalar>() -> usize {
    if T::IS_COMPLEX { 4 } else { STRIP }
}
const STRIP: usize = 6;

/// `a / b`, out of line. The compiler would otherwise pair two `f32` divisions in a vector, whose
/// two idle lanes divide zero by zero and raise the invalid flag.
#[inline(never)]
pub fn quotient<R: Real>(a: R, b: R) -> R {
    a / b
}

/// Division by a pivot as multiplication: `x / pivot = x * scale * reciprocal`. The scale is a
/// power of two, and is one unless the plain reciprocal would overflow or lose digits.
#[derive(Clone, Copy)]
pub struct Pivot<T: Scalar> {
    scale: T::Real,
    reciprocal: T,
}

impl<T: Scalar> Pivot<T> {
    /// The division by `pivot`.
    #[inline(always)]
    pub fn new(pivot: T) -> Self {
        let one = T::Real::ONE;
        let smallest = T::Real::min_positive_value();
        let size = pivot.re().abs().max(pivot.im().abs());
        let margin = T::Real::epsilon();
        // Between these bounds a square neither overflows nor loses digits.
        let is_middling = margin * margin < size && size < one / (margin * margin);
        if T::IS_COMPLEX && is_middling && pivot.im() != T::Real::ZERO {
            let (re, im) = (pivot.re(), pivot.im());
            let part = quotient(one, re * re + im * im);
            return Self { scale: one, reciprocal: T::from_parts(re * part, -im * part) };
        }
        let scale = match () {
            () if size < smallest / margin => one / (margin * margin),
            () if size > margin / smallest => margin * margin,
            () => one,
        };
        let (re, im) = (pivot.re() * scale, pivot.im() * scale);
        // Smith's formula, which squares nothing.
        let reciprocal = if !T::IS_COMPLEX || im == T::Real::ZERO {
            T::from_real(one / re)
        } else if re.abs() >= im.abs() {
            let ratio = quotient(im, re);
            let part = quotient(one, re + im * ratio);
            T::from_parts(part, -ratio * part)
        } else {
            let ratio = quotient(re, im);
            let part = quotient(one, im + re * ratio);
            T::from_parts(ratio * part, -part)
        };
        Self { scale, reciprocal }
    }

    /// `1 / pivot`, unless that would overflow or lose digits.
    #[inline(always)]
    pub fn plain_reciprocal(self) -> Option<T> {
        (self.scale == T::Real::ONE).then_some(self.reciprocal)
    }

    /// `x / pivot`, with no overflow or underflow on the way to a representable quotient.
    #[inline(always)]
    pub fn divide(x: T, pivot: T) -> T {
        if !T::IS_COMPLEX {
            return x / pivot;
        }
        let Self { scale, reciprocal } = Self::new(pivot);
        T::from_parts(x.re() * scale, x.im() * scale) * reciprocal
    }
}

/// A triangular matrix of at most [`Triangle::MAX`] rows, on the right of B.
#[derive(Clone, Copy)]
pub struct Triangle<T> {
    /// The number of rows and columns.
    pub order: usize,
    /// The entries.
    pub entries: Strided<T>,
    /// Whether the matrix is their conjugate.
    pub conjugate: bool,
    /// The stored triangle.
    pub uplo: Uplo,
    /// Whether the diagonal is read.
    pub diag: Diag,
}

impl<T: Scalar> Triangle<T> {
    /// The largest order.
    pub const MAX: usize = StackBuffer::COLS;

    /// Overwrites `rows` of B with those of `alpha B A⁻¹` if `solves`, and else of `alpha B A`.
    /// Each row's result is the same whichever others are done with it.
    ///
    /// # Safety
    /// The instruction set of `kernels` is available, the order is from 1 to `MAX`, the triangle is
    /// readable, and those rows of B are this call's alone.
    pub unsafe fn apply(
        &self,
        kernels: &HostKernels<T>,
        solves: bool,
        alpha: T,
        b: Strided<T>,
        rows: Range<usize>,
    ) {
        let n = self.order;
        // A small triangle leaves room for more rows. An odd multiple does not alias in L1.
        let height = StackBuffer::rows::<T>() * ((Self::MAX / n - 1) | 1).min(7);
        let lower = self.uplo == Uplo::Lower;
        // Reversing the columns of X, and both the rows and the columns of A, makes A upper.
        let ordered = |m: Strided<T>| match lower {
            true => Strided { ptr: m.at(0, n - 1), rs: m.rs, cs: m.cs.wrapping_neg() },
            false => m,
        };
        let u = ordered(ordered(self.entries).t()).t();
        let mut pivots = [MaybeUninit::<Pivot<T>>::uninit(); StackBuffer::COLS];
        let mut rescales = false;
        let unit = self.diag == Diag::Unit;
        for j in 0..if unit { 0 } else { n } {
            // SAFETY: the diagonal is not unit, so it is stored, and `j` is under the order.
            let entry = unsafe { *u.at(j, j) };
            let entry = if self.conjugate { entry.conj() } else { entry };
            let pivot = if solves {
                Pivot::new(entry)
            } else {
                Pivot { scale: T::Real::ONE, reciprocal: entry }
            };
            rescales |= pivots[j].write(pivot).scale != T::Real::ONE;
        }

        let mut space = StackBuffer::UNINIT;
        let direct = b.rs == 1 && alpha == T::ONE && !aliases_in_l1::<T>(b.cs);
        for rows in pieces(rows, height) {
            let b = b.skip(rows.start, 0);
            let work = if direct { b } else { Strided::columns(space.ptr::<T>(), height) };
            let [before, after] = if solves { [alpha, T::ONE] } else { [T::ONE, alpha] };
            let pivots = (!unit).then(|| pivots.as_ptr().cast());
            let x = ordered(work);
            let conjugate = self.conjugate;
            let leaf = Leaf { x, rows: rows.len(), order: n, u, conjugate, pivots, rescales };
            // SAFETY: these rows of B are writable and the triangle is readable. The stack buffer
            // has `height` by `n` entries, and is filled before the leaf reads it. Unless the
            // diagonal is unit, the first `n` pivots are initialised.
            unsafe {
                if !direct {
                    let copy = Axpby::copy(rows.len(), n, b, work);
                    (kernels.axpby)(&Axpby { alpha: before, ..copy });
                }
                (if solves { kernels.trsm_leaf } else { kernels.trmm_leaf })(&leaf);
                if !direct {
                    let back = Axpby { alpha: after, ..Axpby::copy(rows.len(), n, work, b) };
                    (kernels.axpby)(&back.along_y());
                }
            }
        }
    }
}

/// Some rows of X, whose columns are contiguous, and the upper triangle U.
pub struct Leaf<T: Scalar> {
    x: Strided<T>,
    rows: usize,
    order: usize,
    u: Strided<T>,
    conjugate: bool,
    /// What each column is multiplied by, unless the diagonal is unit.
    pivots: Option<*const Pivot<T>>,
    /// Whether any pivot has a scale other than one.
    rescales: bool,
}

/// Sets X to `X U⁻¹` if `SOLVES`, and else to `X U`.
///
/// # Safety
/// X is writable, and the triangle and the pivots are readable.
#[inline(always)]
pub unsafe fn leaf<T: Scalar, S: Floats<T::Real>, const SOLVES: bool>(
    lanes: Lanes<T, S>,
    job: &Leaf<T>,
) {
    let len = Lanes::<T, S>::LEN;
    let width = strip_cols::<T>();
    let strips = job.order.div_ceil(width);
    let height = S::REGISTERS / 8 * len;
    for nth in 0..strips {
        // Only the leftmost strip, which has no gemm, may be narrow.
        let end = job.order - width * if SOLVES { strips - 1 - nth } else { nth };
        let cols = end.saturating_sub(width)..end;
        let mut row = 0;
        // SAFETY: each tile lies within `job.rows`, the last one by its mask. The strip has the
        // full width unless it starts at column 0.
        unsafe {
            while row + height <= job.rows {
                match S::REGISTERS {
                    16 => tile::<T, S, SOLVES, 2>(lanes, job, row, cols.clone(), None),
                    _ => tile::<T, S, SOLVES, 4>(lanes, job, row, cols.clone(), None),
                }
                row += height;
            }
            while row < job.rows {
                let mask = Some(lanes.first(len.min(job.rows - row)));
                tile::<T, S, SOLVES, 1>(lanes, job, row, cols.clone(), mask);
                row += len;
            }
        }
    }
}

/// Runs `$body` for each of the `$count` columns `$j` of a strip: from the left if `SOLVES`, and
/// else from the right. The compiler would not unroll so long a loop, and the sums would then leave
/// the registers.
macro_rules! each_column {
    ($count:expr, |$j:ident| $body:expr) => {
        each_column!(@unrolled $count, |$j| $body, 0 1 2 3 4 5)
    };
    (@unrolled $count:expr, |$j:ident| $body:expr, $($nth:literal)+) => {{$(
        if const { $nth < strip_cols::<T>() } {
            let $j = if SOLVES { $nth } else { strip_cols::<T>().wrapping_sub(1 + $nth) };
            if $j < $count {
                $body
            }
        }
    )+}};
}

/// Finishes `MV` vectors of the strip `cols`, from `row` down.
///
/// # Safety
/// As for [`leaf`]. X has the tile's rows, or those of `mask`. The strip has the full width unless
/// it starts at column 0.
#[inline(always)]
unsafe fn tile<T: Scalar, S: Floats<T::Real>, const SOLVES: bool, const MV: usize>(
    lanes: Lanes<T, S>,
    &Leaf { x, u, conjugate, pivots, rescales, .. }: &Leaf<T>,
    row: usize,
    cols: Range<usize>,
    mask: Option<S::Prefix>,
) {
    let s = lanes.simd;
    let zero = T::Real::ZERO;
    let i_signs = if conjugate { s.splat_pair(zero, -zero) } else { s.splat_pair(-zero, zero) };
    let strip = Strip::<T, S, SOLVES, MV> {
        lanes,
        start: cols.start,
        width: cols.end - cols.start,
        u,
        triangle: u.skip(cols.start, cols.start),
        pivots,
        rescales,
        i_signs,
    };
    let corner = x.skip(row, cols.start);
    let at = |j: usize, i: usize| corner.at(0, j).wrapping_add(i * Lanes::<T, S>::LEN);
    let mut sums = [[s.zero(); MV]; STRIP];
    // SAFETY: X has the tile's rows in every column up to the strip's last, and those columns of U
    // and their pivots are readable. A strip with columns to its left has the full width.
    unsafe {
        each_column!(strip.width, |j| for i in 0..MV {
            sums[j][i] = lanes.load_some(at(j, i), mask);
        });
        if !SOLVES {
            strip.own_triangle(&mut sums);
        }
        strip.columns_to_the_left(&mut sums, x.skip(row, 0), mask);
        if SOLVES {
            strip.own_triangle(&mut sums);
        }
        each_column!(strip.width, |j| for i in 0..MV {
            lanes.store_some(at(j, i), sums[j][i], mask);
        });
    }
}

/// What a tile of `MV` vectors needs to know of its strip.
struct Strip<T: Scalar, S: Floats<T::Real>, const SOLVES: bool, const MV: usize> {
    lanes: Lanes<T, S>,
    /// The index of its first column.
    start: usize,
    width: usize,
    u: Strided<T>,
    /// U from the strip's first diagonal entry on.
    triangle: Strided<T>,
    pivots: Option<*const Pivot<T>>,
    rescales: bool,
    /// The sign bits that make `swap_pairs(v)` into `i v`, or into `-i v` if U is conjugated.
    i_signs: S::Register,
}

impl<T: Scalar, S: Floats<T::Real>, const SOLVES: bool, const MV: usize> Strip<T, S, SOLVES, MV> {
    /// Subtracts `column` times an entry of U from `sum` if `SOLVES`, and else adds it.
    ///
    /// # Safety
    /// `entry` is readable.
    #[inline(always)]
    unsafe fn add_term(
        &self,
        sum: &mut [S::Register; MV],
        column: [S::Register; MV],
        entry: *const T,
    ) {
        let s = self.lanes.simd;
        for part in 0..Lanes::<T, S>::PARTS {
            // SAFETY: a scalar is laid out as its `PARTS` real parts.
            let factor = s.splat(unsafe { *entry.cast::<T::Real>().add(part) });
            for i in 0..MV {
                let v = if part == 0 {
                    column[i]
                } else {
                    s.xor(s.swap_pairs(column[i]), self.i_signs)
                };
                sum[i] = match SOLVES {
                    true => s.sub_product(v, factor, sum[i]),
                    false => s.mul_add(v, factor, sum[i]),
                };
            }
        }
    }

    /// Applies the strip's triangle of U to the tile.
    ///
    /// # Safety
    /// That triangle and its pivots are readable.
    #[inline(always)]
    unsafe fn own_triangle(&self, sums: &mut [[S::Register; MV]; STRIP]) {
        let s = self.lanes.simd;
        // Divides column `$j` by its diagonal entry if `SOLVES`, and else multiplies it. If this is
        // a function, the compiler makes up to a tenth more code of a real tile.
        macro_rules! apply_pivot {
            ($j:ident) => {
                if let Some(pivots) = self.pivots {
                    let pivot = pivots.add(self.start + $j);
                    if SOLVES && self.rescales {
                        for i in 0..MV {
                            sums[$j][i] = s.mul(sums[$j][i], s.splat((*pivot).scale));
                        }
                    }
                    let factor = self.lanes.factor((*pivot).reciprocal);
                    for i in 0..MV {
                        sums[$j][i] = self.lanes.scale(sums[$j][i], factor);
                    }
                }
            };
        }
        // SAFETY: `j` is a column of the strip, so its pivot is readable. Since `p < j`, the entry
        // is above the diagonal.
        unsafe {
            each_column!(self.width, |j| {
                if !SOLVES {
                    apply_pivot!(j);
                }
                for p in 0..j {
                    let column = sums[p];
                    self.add_term(&mut sums[j], column, self.triangle.at(p, j));
                }
                if SOLVES {
                    apply_pivot!(j);
                }
            });
        }
    }

    /// The gemm of the columns to the left of the strip with the entries of U above its triangle.
    /// `x` starts at the tile's first row, in column 0.
    ///
    /// # Safety
    /// Those entries of X and of U are readable. The strip has the full width, or starts at column
    /// 0.
    #[inline(always)]
    unsafe fn columns_to_the_left(
        &self,
        sums: &mut [[S::Register; MV]; STRIP],
        x: Strided<T>,
        mask: Option<S::Prefix>,
    ) {
        let &Self { lanes, u, .. } = self;
        let mut byte_offsets = [0; STRIP];
        for j in 1..strip_cols::<T>() {
            byte_offsets[j] = opaque(u.cs.wrapping_mul((j * size_of::<T>()) as isize));
        }
        let mut x_column = x.ptr;
        let mut u_row = u.at(0, self.start);
        for _ in 0..self.start {
            let mut column = [lanes.simd.zero(); MV];
            for i in 0..MV {
                // SAFETY: these are the tile's rows, in a column before `start`.
                column[i] = unsafe { lanes.load_some(x_column.add(i * Lanes::<T, S>::LEN), mask) };
            }
            for j in 0..strip_cols::<T>() {
                let entry = u_row.wrapping_byte_offset(byte_offsets[j]);
                // SAFETY: the row is before `start`, so the entry is above the diagonal. The strip
                // has a column `j`, since it does not start at column 0.
                unsafe { self.add_term(&mut sums[j], column, entry) };
            }
            x_column = x_column.wrapping_offset(x.cs);
            u_row = u_row.wrapping_offset(u.rs);
        }
    }
}
