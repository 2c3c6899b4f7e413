//! Kernels in which each entry of the result depends on the entries in the same place alone.

use super::walk::{Step, walk};
use crate::plain;
use crate::simd::native::{Floats, Lanes, opaque};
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
    let s = lanes.simd;
    let conjugator = lanes.conjugator(conjugate);
    // SAFETY: `x` and `y` have the `n` entries that the walk covers, and `y` is writable.
    unsafe {
        if !T::IS_COMPLEX && (x.stride != 1 || y.stride != 1) {
            plain::axpy(n, x, y, alpha);
        } else if T::IS_COMPLEX && alpha == T::ONE {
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
    let s = lanes.simd;
    // SAFETY: `x` has the `n` writable entries that the walk covers.
    walk!(lanes, n, [x] to x, UNROLL, |at| unsafe {
        let v = at.load(x);
        // Strided entries are bound by their stores, which a fused multiply-add delays on Zen 3.
        let product = match T::IS_COMPLEX && !at.contiguous {
            true => s.add(s.mul(v, alpha.direct), s.mul(s.swap_pairs(v), alpha.crossed)),
            false => lanes.scale(v, alpha),
        };
        at.store(x, product);
    });
}

#[inline(always)]
pub unsafe fn scale_real<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    alpha: T::Real,
) {
    let s = lanes.simd;
    let alpha = lanes.simd.splat(alpha);
    // SAFETY: `x` has the `n` writable entries that the walk covers.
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
    let s = lanes.simd;
    let conjugator = lanes.conjugator(conjugate);
    // SAFETY: `x` and `y` have the `n` entries that the walk covers, and `y` is writable.
    unsafe {
        walk!(lanes, n, [x, y], 2usize, |at| at
            .store(y, lanes.multiply(at.load(y), s.xor(at.load(x), conjugator))));
    }
}

#[inline(always)]
pub unsafe fn copy<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
) {
    let len = Lanes::<T, S>::LEN;
    // SAFETY: `x` and `y` have `n` entries, and `y` is writable. Each vector that is moved starts
    // at `n - len` at the latest.
    unsafe {
        if x.stride != 1 || y.stride != 1 || n < len {
            return plain::copy(n, x, y);
        }
        // Copying an entry twice does no harm, so the first and the last vector overlap the aligned
        // ones between them.
        macro_rules! move_vector {
            ($index:expr) => {
                lanes.store(y.ptr.add($index), lanes.load(x.ptr.add($index)))
            };
        }
        move_vector!(0);
        let mut index = len - y.ptr.addr() / size_of::<T>() % len;
        while index + UNROLL * len <= n {
            for slot in 0..UNROLL {
                move_vector!(index + slot * len);
            }
            index = opaque((index + UNROLL * len) as isize) as usize;
        }
        for slot in 0..UNROLL {
            if index + slot * len < n {
                move_vector!((index + slot * len).min(n - len));
            }
        }
    }
}

#[inline(always)]
pub unsafe fn swap<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    n: usize,
    x: StridedVec<T>,
    y: StridedVec<T>,
) {
    // SAFETY: `x` and `y` have the `n` entries that the walk covers, and both are writable.
    unsafe {
        if x.stride != 1 || y.stride != 1 {
            return plain::swap(n, x, y);
        }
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
    // Four scalar loads. One vector load could not be forwarded from the caller's four stores.
    // SAFETY: each pointer comes from a reference.
    let [a, b, c, d] = matrix.each_ref().map(|entry| unsafe { core::ptr::read_volatile(entry) });
    if !T::IS_COMPLEX && (x.stride != 1 || y.stride != 1) {
        // SAFETY: `x` and `y` have `n` writable entries.
        return unsafe { plain::rotate(n, x, y, [a, b, c, d]) };
    }
    let s = lanes.simd;
    let zero = T::Real::ZERO;
    let is_real = [a.im(), b.im(), c.im(), d.im()] == [zero; 4];
    let (a, b, c, d) = (lanes.factor(a), lanes.factor(b), lanes.factor(c), lanes.factor(d));
    // SAFETY: `x` and `y` have the `n` entries that the walk covers, and both are writable.
    unsafe {
        if is_real {
            walk!(lanes, n, [x, y] to y, 2usize, |at| {
                let (u, v) = (at.load(x), at.load(y));
                // Not fused, like the scalar loops for tiny and strided vectors. LAPACK's ggev rotates
                // an entry in vectors of different lengths, and expects the same bits.
                at.store(y, s.add(s.mul(u, c.direct), s.mul(v, d.direct)));
                at.store(x, s.add(s.mul(u, a.direct), s.mul(v, b.direct)));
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
        let alpha = T::ONE;
        let beta = T::ZERO;
        let diagonals = Diagonals::ALL;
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

/// # Safety
/// The entries on the diagonals are readable in X and writable in Y. Unless `beta` is zero they are
/// readable in Y too.
#[inline(always)]
pub unsafe fn axpby<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Axpby<T>) {
    let s = lanes.simd;
    let conjugator = lanes.conjugator(job.conjugate);
    let (alpha, beta) = (lanes.factor(job.alpha), lanes.factor(job.beta));
    let scales = job.alpha != T::ONE;
    let adds = job.beta != T::ZERO;
    let keeps = job.beta == T::ONE;
    // Copying and adding are most of the calls, so they have loops of their own.
    // SAFETY: `each_of_x` passes only places in Y that are on the diagonals, which are writable.
    // They are loaded only if `beta` is not zero.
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

/// Calls `put` with each vector of X, and its place in a column of Y. If X has contiguous rows and
/// Y contiguous columns, X is transposed in registers.
///
/// # Safety
/// The entries of X on the diagonals are readable.
#[inline(always)]
unsafe fn each_of_x<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    &Axpby { rows, cols, x, y, diagonals, .. }: &Axpby<T>,
    put: impl Fn(S::Register, Step<T, S>, StridedVec<T>),
) {
    let len = Lanes::<T, S>::LEN;
    let block = Lanes::<T, S>::BLOCK;
    let transposes = x.rs != 1 && x.cs == 1 && y.rs == 1 && diagonals == Diagonals::ALL;
    let transposed_cols = if transposes { cols / block * block } else { 0 };
    // SAFETY: every load is of entries of X within `rows` and `cols`, and on the diagonals.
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
