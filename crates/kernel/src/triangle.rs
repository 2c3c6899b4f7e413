//! Solves with, and multiplies by, a small triangle: the leaves of trsm and trmm.
//!
//! Every variant is taken as `X U = B` or `B U` with an upper triangle: transposing makes a left
//! side a right one, and reversing the columns makes lower upper. Vectors then run across the
//! right-hand sides, which are independent. A few dozen of those at a time are taken, copied to the
//! stack unless they already lie well. A strip of columns takes in the columns to its left and its
//! own triangle while it stays in registers.

use crate::product::aliases_in_l1;
use crate::simd::native::{Floats, Lanes, opaque};
use crate::stack_buffer::StackBuffer;
use crate::strided::{Strided, pieces};
use crate::table::HostKernels;
use crate::vector::Axpby;
use core::{mem::MaybeUninit, ops::Range};
use ferroblas_types::{Diag, Real, Scalar, Uplo};
use num_traits::Float;

/// The columns of a strip. A complex one leaves registers for its vectors times `i`.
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
    #[inline(always)]
    fn new(pivot: T) -> Self {
        let (one, smallest) = (T::Real::ONE, T::Real::min_positive_value());
        let (size, margin) = (pivot.re().abs().max(pivot.im().abs()), T::Real::epsilon());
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
        let (n, height, lower) = (self.order, StackBuffer::rows::<T>(), self.uplo == Uplo::Lower);
        let ordered = |m: Strided<T>| match lower {
            true => Strided { ptr: m.at(0, n - 1), rs: m.rs, cs: m.cs.wrapping_neg() },
            false => m,
        };
        let u = ordered(ordered(self.entries).t()).t();
        let mut pivots = [MaybeUninit::<Pivot<T>>::uninit(); StackBuffer::COLS];
        let (mut rescales, unit) = (false, self.diag == Diag::Unit);
        for j in 0..if unit { 0 } else { n } {
            // SAFETY: the diagonal is stored.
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
            let (x, conjugate) = (ordered(work), self.conjugate);
            let leaf = Leaf { x, rows: rows.len(), order: n, u, conjugate, pivots, rescales };
            // SAFETY: the caller's promise; the work space has `height` by `MAX` entries.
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
    let (len, width) = (Lanes::<T, S>::LEN, strip_cols::<T>());
    let (strips, height) = (job.order.div_ceil(width), S::REGISTERS / 8 * len);
    for nth in 0..strips {
        // A solve needs the finished columns to the left, and a product the untouched ones. Only
        // the first strip, which has none, may be narrow.
        let end = job.order - width * if SOLVES { strips - 1 - nth } else { nth };
        let (cols, mut row) = (end.saturating_sub(width)..end, 0);
        // SAFETY: the tiles cover the strip's rows once.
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

/// Finishes `MV` vectors of a strip, from `row` down.
///
/// # Safety
/// As for [`leaf`]. The rows exist, and the strip is of full width unless it is the first.
#[inline(always)]
unsafe fn tile<T: Scalar, S: Floats<T::Real>, const SOLVES: bool, const MV: usize>(
    lanes: Lanes<T, S>,
    &Leaf { x, u, conjugate, pivots, rescales, .. }: &Leaf<T>,
    row: usize,
    cols: Range<usize>,
    mask: Option<S::Prefix>,
) {
    let (s, len, width, zero) = (lanes.simd, Lanes::<T, S>::LEN, strip_cols::<T>(), T::Real::ZERO);
    let signs = if conjugate { s.splat_pair(zero, -zero) } else { s.splat_pair(-zero, zero) };
    let mut sums = [[s.zero(); MV]; STRIP];
    // Takes `$column` times the entry of U at `$entry` from column `$j`, or adds it.
    macro_rules! take_in {
        ($j:expr, $column:expr, $entry:expr) => {
            for part in 0..Lanes::<T, S>::PARTS {
                let factor = s.splat(*$entry.cast::<T::Real>().add(part));
                for i in 0..MV {
                    let v =
                        if part == 0 { $column[i] } else { s.xor(s.swap_pairs($column[i]), signs) };
                    sums[$j][i] = match SOLVES {
                        true => s.sub_product(v, factor, sums[$j][i]),
                        false => s.mul_add(v, factor, sums[$j][i]),
                    };
                }
            }
        };
    }
    // Runs `$body` for each column of the strip. The compiler would not unroll so long a loop, and
    // the sums would leave the registers.
    macro_rules! each_column {
        (|$j:ident| $body:expr) => {
            each_column!(@ |$j| $body, 0 1 2 3 4 5)
        };
        (@ |$j:ident| $body:expr, $($nth:literal)+) => {{$(
            if const { $nth < strip_cols::<T>() } {
                let $j = if SOLVES { $nth } else { width.wrapping_sub(1 + $nth) };
                if $j < cols.end - cols.start {
                    $body
                }
            }
        )+}};
    }
    let (top, t) = (x.skip(row, cols.start), u.skip(cols.start, cols.start));
    let at = |j: usize, i: usize| top.at(0, j).wrapping_add(i * len);
    // SAFETY: the tile's rows of the columns up to the strip's last, and U's entries above them.
    unsafe {
        each_column!(|j| for i in 0..MV {
            sums[j][i] = lanes.load_some(at(j, i), mask);
        });
        macro_rules! own_triangle {
            () => {
                each_column!(|j| {
                    macro_rules! by_pivot {
                        () => {
                            if let Some(pivots) = pivots {
                                let pivot = pivots.add(cols.start + j);
                                if SOLVES && rescales {
                                    for i in 0..MV {
                                        sums[j][i] = s.mul(sums[j][i], s.splat((*pivot).scale));
                                    }
                                }
                                let factor = lanes.factor((*pivot).reciprocal);
                                for i in 0..MV {
                                    sums[j][i] = lanes.scale(sums[j][i], factor);
                                }
                            }
                        };
                    }
                    if !SOLVES {
                        by_pivot!();
                    }
                    for p in 0..j {
                        take_in!(j, sums[p], t.at(p, j));
                    }
                    if SOLVES {
                        by_pivot!();
                    }
                })
            };
        }
        if !SOLVES {
            own_triangle!();
        }
        let mut offsets = [0; STRIP];
        for j in 1..width {
            offsets[j] = opaque(u.cs.wrapping_mul((j * size_of::<T>()) as isize));
        }
        let (mut left, mut entries) = (x.at(row, 0), u.at(0, cols.start));
        for _ in 0..cols.start {
            let mut column = [s.zero(); MV];
            for i in 0..MV {
                column[i] = lanes.load_some(left.add(i * len), mask);
            }
            for j in 0..width {
                take_in!(j, column, entries.wrapping_byte_offset(offsets[j]));
            }
            (left, entries) = (left.wrapping_offset(x.cs), entries.wrapping_offset(u.rs));
        }
        if SOLVES {
            own_triangle!();
        }
        each_column!(|j| for i in 0..MV {
            lanes.store_some(at(j, i), sums[j][i], mask);
        });
    }
}
