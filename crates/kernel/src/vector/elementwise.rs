//! Kernels in which each entry of the result depends on the entries in the same place alone.

use super::walk::{Step, walk};
use crate::simd::native::{Floats, Lanes};
use crate::strided::{Diagonals, Strided, StridedVec};
use ferroblas_types::Scalar;

const UNROLL: usize = 4;

#[inline(always)]
pub unsafe fn axpy<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
    alpha: T,
    conjugate: bool,
) {
    let (s, conjugator) = (lanes.simd, lanes.conjugator(conjugate));
    // SAFETY: the module's terms.
    unsafe {
        if T::IS_COMPLEX && alpha == T::ONE {
            // Multiplying by the zero imaginary part would make NaN of an infinity.
            walk!(lanes, n, [x, y] to y, UNROLL, |at| at
                .store(y, s.add(s.xor(at.load(x), conjugator), at.load(y))));
        } else {
            let alpha = lanes.factor_of_conjugate(alpha, conjugate);
            walk!(lanes, n, [x, y] to y, UNROLL, |at| at
                .store(y, lanes.scale_add(at.load(x), alpha, at.load(y))));
        }
    }
}

#[inline(always)]
pub unsafe fn scale<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    alpha: T,
) {
    let alpha = lanes.factor(alpha);
    // SAFETY: the module's terms.
    unsafe { walk!(lanes, n, [x] to x, UNROLL, |at| at.store(x, lanes.scale(at.load(x), alpha))) }
}

#[inline(always)]
pub unsafe fn scale_real<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    alpha: T::Real,
) {
    let (s, alpha) = (lanes.simd, lanes.simd.splat(alpha));
    // SAFETY: the module's terms.
    unsafe { walk!(lanes, n, [x] to x, UNROLL, |at| at.store(x, s.mul(at.load(x), alpha))) }
}

#[inline(always)]
pub unsafe fn multiply<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
    conjugate: bool,
) {
    let (s, conjugator) = (lanes.simd, lanes.conjugator(conjugate));
    // SAFETY: the module's terms.
    unsafe {
        walk!(lanes, n, [x, y], 2usize, |at| at
            .store(y, lanes.multiply(at.load(y), s.xor(at.load(x), conjugator))));
    }
}

#[inline(always)]
pub unsafe fn swap<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
) {
    // SAFETY: the module's terms.
    unsafe {
        walk!(lanes, n, [x, y] to y, 2usize, |at| {
            let (u, v) = (at.load(x), at.load(y));
            at.store(x, v);
            at.store(y, u);
        });
    }
}

#[inline(always)]
pub unsafe fn rotate<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
    matrix: &[T; 4],
) {
    // SAFETY: a reference. One wide load would wait for the caller's four narrow stores to land.
    let [a, b, c, d] = matrix.each_ref().map(|entry| unsafe { core::ptr::read_volatile(entry) });
    let (s, zero) = (lanes.simd, T::Real::ZERO);
    let is_real = [a.im(), b.im(), c.im(), d.im()] == [zero; 4];
    let (a, b, c, d) = (lanes.factor(a), lanes.factor(b), lanes.factor(c), lanes.factor(d));
    // SAFETY: the module's terms.
    unsafe {
        if is_real {
            walk!(lanes, n, [x, y] to y, 2usize, |at| {
                let (u, v) = (at.load(x), at.load(y));
                at.store(y, s.mul_add(v, d.direct, s.mul(u, c.direct)));
                at.store(x, s.mul_add(u, a.direct, s.mul(v, b.direct)));
            });
        } else {
            walk!(lanes, n, [x, y], 1usize, |at| {
                let (u, v) = (at.load(x), at.load(y));
                at.store(y, lanes.scale_add(v, d, lanes.scale(u, c)));
                at.store(x, lanes.scale_add(u, a, lanes.scale(v, b)));
            });
        }
    }
}

/// `Y = alpha X + beta Y` on some diagonals, with any strides. Y is not read if `beta` is zero, and
/// a scalar of one is not multiplied by. X may be Y.
#[derive(Clone, Copy)]
pub struct Axpby<T> {
    /// The rows of both.
    pub rows: usize,
    /// The columns of both.
    pub cols: usize,
    /// The factor of X.
    pub alpha: T,
    /// X.
    pub x: Strided<T>,
    /// Whether to take X's conjugate.
    pub conjugate: bool,
    /// The factor of Y.
    pub beta: T,
    /// Y. It is fastest with contiguous columns.
    pub y: Strided<T>,
    /// The entries to set.
    pub diagonals: Diagonals,
}

impl<T: Scalar> Axpby<T> {
    /// `Y = X`.
    #[inline(always)]
    pub fn copy(rows: usize, cols: usize, x: Strided<T>, y: Strided<T>) -> Self {
        let (alpha, beta, diagonals) = (T::ONE, T::ZERO, Diagonals::ALL);
        Self { rows, cols, alpha, x, conjugate: false, beta, y, diagonals }
    }

    /// The same work, transposed if that makes Y's columns contiguous.
    #[inline(always)]
    #[must_use]
    pub fn along_y(self) -> Self {
        let Self { rows, cols, x, y, diagonals, .. } = self;
        match y.rs.unsigned_abs() > y.cs.unsigned_abs() && cols > 1 {
            true => Self {
                rows: cols,
                cols: rows,
                x: x.t(),
                y: y.t(),
                diagonals: diagonals.t(),
                ..self
            },
            false => self,
        }
    }
}

#[inline(always)]
pub unsafe fn axpby<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Axpby<T>) {
    let (s, conjugator) = (lanes.simd, lanes.conjugator(job.conjugate));
    let (alpha, beta) = (lanes.factor(job.alpha), lanes.factor(job.beta));
    let (scales, adds, keeps) = (job.alpha != T::ONE, job.beta != T::ZERO, job.beta == T::ONE);
    // SAFETY: the module's terms. Copying and adding are most of the calls, so they have loops of
    // their own.
    unsafe {
        if !scales && !adds {
            each_of_x(
                lanes,
                job,
                #[inline(always)]
                |x, at, y| at.store(y, s.xor(x, conjugator)),
            );
        } else if !scales && keeps {
            each_of_x(
                lanes,
                job,
                #[inline(always)]
                |x, at, y| at.store(y, s.add(s.xor(x, conjugator), at.load(y))),
            );
        } else {
            each_of_x(
                lanes,
                job,
                #[inline(always)]
                |x, at, y| {
                    let mut sum = s.xor(x, conjugator);
                    if scales {
                        sum = lanes.scale(sum, alpha);
                    }
                    if adds {
                        sum = if keeps {
                            s.add(sum, at.load(y))
                        } else {
                            lanes.scale_add(at.load(y), beta, sum)
                        };
                    }
                    at.store(y, sum);
                },
            );
        }
    }
}

/// Calls `put` with each vector of X, and its place in a column of Y.
#[inline(always)]
unsafe fn each_of_x<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    &Axpby { rows, cols, x, y, diagonals, .. }: &Axpby<T>,
    put: impl Fn(S::Register, Step<T, S>, StridedVec<T>),
) {
    let (len, block) = (Lanes::<T, S>::LEN, Lanes::<T, S>::BLOCK);
    let transposes = x.rs != 1 && x.cs == 1 && y.rs == 1 && diagonals == Diagonals::ALL;
    let transposed_cols = if transposes { cols / block * block } else { 0 };
    // SAFETY: entries of X within `rows` and `cols`, and on the diagonals.
    unsafe {
        let mut row = 0;
        while row < rows && transposed_cols > 0 {
            // Past the last row, the last is read again and nothing is put.
            let mut lines = [x.ptr; 16];
            for i in 0..len {
                lines[i] = x.at((row + i).min(rows - 1), 0);
            }
            macro_rules! across {
                ($mask:expr) => {{
                    let at = Step { lanes, slot: 0, index: row, mask: $mask, contiguous: true };
                    let mut col = 0;
                    while col < transposed_cols {
                        let columns = lanes.load_transposed(
                            #[inline(always)]
                            |i| lines[i].add(col),
                        );
                        for j in 0..block {
                            put(columns[j], at, y.col(col + j));
                        }
                        col += block;
                    }
                }};
            }
            if rows - row >= len {
                across!(None)
            } else {
                across!(Some(lanes.first(rows - row)))
            }
            row += len;
        }
        for col in transposed_cols..cols {
            let part = diagonals.rows(col, &(0..rows));
            let (x, y) = (x.col(col).skip(part.start), y.col(col).skip(part.start));
            walk!(lanes, part.end - part.start, [x, y], 2usize, |at| put(at.load(x), at, y));
        }
    }
}
