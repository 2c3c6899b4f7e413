//! Solves with, and multiplies by, a small triangle: the leaves of trsm and trmm.
//!
//! Every variant is taken as `X U = B` or `B U` with an upper triangle: transposing makes a left
//! side a right one, and reversing the columns makes lower upper. Vectors then run across the
//! right-hand sides, which are independent. A few dozen of those at a time are taken, copied to the
//! stack unless they already lie well, and a strip of columns is first updated by ordinary tiles
//! and then finished in registers.

use crate::product::{Block, Panels, aliases};
use crate::simd::native::{Floats, Lanes};
use crate::strided::{Strided, pieces};
use crate::table::{Kernels, Panel};
use crate::vector::Combine;
use core::{mem::MaybeUninit, ops::Range};
use ferroblas_types::{Diag, Real, Scalar, Uplo};
use num_traits::Float;

/// The columns of a strip: a whole number of tiles, for every type.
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
    pub const MAX: usize = Panel::COLS;

    /// Overwrites `rows` of B with those of `alpha B A⁻¹` if `solves`, and else of `alpha B A`.
    /// Each row's result is the same whichever others are done with it.
    ///
    /// # Safety
    /// The instruction set of `kernels` is available, the order is from 1 to `MAX`, the triangle is
    /// readable, and those rows of B are this call's alone.
    pub unsafe fn apply(
        &self,
        kernels: &Kernels<T>,
        solves: bool,
        alpha: T,
        b: Strided<T>,
        rows: Range<usize>,
    ) {
        let (n, height, lower) = (self.order, Panel::rows::<T>(), self.uplo == Uplo::Lower);
        let ordered = |m: Strided<T>| match lower {
            true => Strided { ptr: m.at(0, n - 1), rs: m.rs, cs: m.cs.wrapping_neg() },
            false => m,
        };
        let u = ordered(ordered(self.entries).t()).t();
        let mut pivots = [MaybeUninit::<Pivot<T>>::uninit(); Panel::COLS];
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

        let (mut space, direct) =
            (Panel::new(), b.rs == 1 && alpha == T::ONE && !aliases::<T>(b.cs));
        for rows in pieces(rows, height) {
            let b = b.skip(rows.start, 0);
            let padded = (rows.len() + kernels.lanes - 1) & !(kernels.lanes - 1);
            let copies = !direct || padded > rows.len();
            let work = if copies { Strided::columns(space.ptr::<T>(), height) } else { b };
            let (x, [before, after]) =
                (ordered(work), if solves { [alpha, T::ONE] } else { [T::ONE, alpha] });
            // SAFETY: the caller's promise; the work space has `height` by `MAX` entries.
            unsafe {
                for col in 0..if padded > rows.len() { n } else { 0 } {
                    // Whole vectors are used, so the lanes past the last row are made zero.
                    let last_line = work.at(padded - 1, col).map_addr(|address| address & !63);
                    last_line.cast::<[u8; 64]>().write([0; 64]);
                }
                if copies {
                    (kernels.combine)(&Combine {
                        alpha: before,
                        ..Combine::copy(rows.len(), n, b, work)
                    });
                }
                let strips = n.div_ceil(STRIP);
                for strip in 0..strips {
                    // A solve needs the finished columns to the left, and a product the untouched
                    // ones.
                    let col = STRIP * if solves { strip } else { strips - 1 - strip };
                    let (width, c) = (STRIP.min(n - col), x.skip(0, col));
                    let pivots = (!unit).then(|| pivots.as_ptr().add(col).cast());
                    let (t, conjugate) = (u.skip(col, col), self.conjugate);
                    let own = Strip { x: c, rows: padded, width, t, conjugate, pivots, rescales };
                    if !solves {
                        (kernels.multiply_strip)(&own);
                    }
                    if col > 0 {
                        (kernels.block)(&Block {
                            m: padded,
                            n: width,
                            k: col,
                            a: Panels::in_place(x, false),
                            b: Panels::in_place(u.skip(0, col).t(), conjugate),
                            c: c.ptr,
                            c_stride: c.cs,
                            alpha: if solves { -T::ONE } else { T::ONE },
                            beta: T::ONE,
                            prefetch: false,
                        });
                    }
                    if solves {
                        (kernels.solve_strip)(&own);
                    }
                }
                if copies {
                    let back = Combine { alpha: after, ..Combine::copy(rows.len(), n, work, b) };
                    (kernels.combine)(&back.along_y());
                }
            }
        }
    }
}

/// A strip of the work space, and the upper triangle `t` on the diagonal for its columns.
pub struct Strip<T: Scalar> {
    x: Strided<T>,
    /// A whole number of vectors.
    rows: usize,
    width: usize,
    t: Strided<T>,
    conjugate: bool,
    /// What each column is multiplied by, unless the diagonal is unit.
    pivots: Option<*const Pivot<T>>,
    rescales: bool,
}

/// Sets the strip to `X T⁻¹` if `SOLVES`, and else to `X T`.
///
/// # Safety
/// The strip is writable, and the triangle and the pivots are readable.
#[inline(always)]
pub unsafe fn strip<T: Scalar, S: Floats<T::Real>, const SOLVES: bool>(
    lanes: Lanes<T, S>,
    job: &Strip<T>,
) {
    let (s, &Strip { x, rows, width, t, conjugate, pivots, rescales }) = (lanes.simd, job);
    // SAFETY: the caller's promise.
    unsafe {
        let mut factors = [[lanes.factor(T::ZERO); STRIP]; STRIP];
        for j in 0..STRIP {
            if j < width {
                for p in 0..j {
                    let entry = if conjugate { (*t.at(p, j)).conj() } else { *t.at(p, j) };
                    factors[j][p] = lanes.factor(if SOLVES { -entry } else { entry });
                }
                if let Some(pivots) = pivots {
                    factors[j][j] = lanes.factor((*pivots.add(j)).reciprocal);
                }
            }
        }
        let mut row = 0;
        while row < rows {
            // The solved columns, or the original ones.
            let mut known = [s.zero(); STRIP];
            for j in 0..STRIP {
                if j >= width {
                    break;
                }
                let at = x.ptr.offset(j as isize * x.cs).add(row);
                let mut v = lanes.load(at);
                known[j] = v;
                if !SOLVES && pivots.is_some() {
                    v = lanes.scale(v, factors[j][j]);
                }
                for p in 0..j {
                    v = lanes.scale_add(known[p], factors[j][p], v);
                }
                if let (true, Some(pivots)) = (SOLVES, pivots) {
                    if rescales {
                        v = s.mul(v, s.splat((*pivots.add(j)).scale));
                    }
                    v = lanes.scale(v, factors[j][j]);
                }
                if SOLVES {
                    known[j] = v;
                }
                lanes.store(at, v);
            }
            row += Lanes::<T, S>::LEN;
        }
    }
}
