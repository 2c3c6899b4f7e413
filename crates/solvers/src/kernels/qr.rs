//! Householder QR of a panel, one reflector at a time.
//!
//! Applying `I - tau v vᴴ` to a column takes two passes, one for the dot product with `v` and one
//! to subtract a multiple of `v`. Here the second pass of each reflector is put off, and done along
//! with the first pass of the next. So the trailing columns are loaded and stored once for each
//! reflector.
//!
//! Step `j` thus has three parts. It finishes column `j` and sums its squares; turns it into a
//! reflector; and makes the joint pass over the columns to its right. During that pass, the first
//! rows of both reflectors hold their implied zeros and one, in place of entries of R.

use super::column::{for_each_vector, rows_from, times_real, vector_start};
use super::{MAX_QR_COLS, Panel};
use ferroblas_host::Scalar;
use ferroblas_kernel::internal::{Floats, Lanes, Pivot, quotient};
use num_traits::Float;
use std::mem::MaybeUninit;

/// The numbers that define the reflector which takes `(alpha, x)` to `(beta, 0)`. Its vector is
/// `(1, x / divisor)`. They are those of LAPACK's `larfg`.
pub struct Reflector<T> {
    pub beta: T,
    pub tau: T,
    pub divisor: T,
}

impl<T: Scalar> Reflector<T> {
    /// `norm` is that of the whole of `(alpha, x)`. It is not zero.
    #[inline(always)]
    pub fn new(alpha: T, norm: T::Real) -> Self {
        let beta = -norm.copysign(alpha.re());
        let tau = match T::IS_COMPLEX {
            true => T::from_parts(quotient(beta - alpha.re(), beta), quotient(-alpha.im(), beta)),
            false => T::from_real((beta - alpha.re()) / beta),
        };
        Self { beta: T::from_real(beta), tau, divisor: alpha - T::from_real(beta) }
    }
}

/// A sum of squares between the squares of these bounds has neither overflowed nor lost digits.
#[inline(always)]
fn safe_magnitudes<T: Scalar>() -> [T::Real; 2] {
    let least = T::Real::min_positive_value().sqrt() / T::Real::epsilon();
    [least, least.recip()]
}

/// Factors the panel, and sets `tau`.
///
/// # Safety
/// The panel is valid, and has at most `MAX_ROWS` rows and `MAX_QR_COLS` columns. `tau` is writable
/// for each reflector.
#[inline(always)]
pub unsafe fn factor<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    &a: &Panel<T>,
    tau: *mut T,
) {
    let reflectors = a.rows.min(a.cols);
    // For each column, the multiple of the previous reflector that has yet to be subtracted.
    let mut weights = MaybeUninit::<[T; MAX_QR_COLS]>::uninit();
    let weights = weights.as_mut_ptr().cast::<T>();
    // The rows of the previous column that its zeros and one have displaced.
    let mut displaced = Displaced::<T, S>::NONE;
    // SAFETY: `j` is a row and a column of the panel, and there is a weight for each column.
    unsafe {
        weights.write_bytes(0, a.cols);
        for j in 0..reflectors {
            // Before the first reflector, column 0 stands in, with weights of zero.
            let previous = j.saturating_sub(1);
            let squares = finish_column(lanes, a, j, *weights.add(j));
            let (own_tau, own) = make_reflector(lanes, a, j, squares);
            *tau.add(j) = own_tau;
            let pass = Pass { lanes, a, previous, j, tau: own_tau.conj(), weights };
            let mut col = j + 1;
            while !T::IS_COMPLEX && col + 4 <= a.cols {
                pass.run::<4>(col);
                col += 4;
            }
            while col + 2 <= a.cols {
                pass.run::<2>(col);
                col += 2;
            }
            if col < a.cols {
                pass.run::<1>(col);
            }
            displaced.restore(lanes, a);
            displaced = own;
        }
        // In a wide panel the last reflector is a single one, and has yet to be subtracted.
        for col in reflectors..if reflectors == 0 { 0 } else { a.cols } {
            *a.at(reflectors - 1, col) -= *weights.add(col);
        }
        displaced.restore(lanes, a);
    }
}

/// Subtracts `weight` times the previous reflector from column `j`. Returns the sum of the squares
/// below the diagonal, with every part cut off at the largest safe magnitude.
///
/// # Safety
/// The panel is valid, and has row and column `j`.
#[inline(always)]
unsafe fn finish_column<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    j: usize,
    weight: T,
) -> T::Real {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let previous = j.saturating_sub(1);
    let weight = lanes.factor(weight);
    let limit = s.splat(safe_magnitudes::<T>()[1]);
    // Returns the magnitudes of the new parts. A NaN stays.
    macro_rules! update {
        ($row:expr, $mask:expr) => {{
            // SAFETY: the vector is within the two columns, the last one by its mask.
            unsafe {
                let v = lanes.load_some(a.at($row, previous), $mask);
                let new = lanes.scale_sub(v, weight, lanes.load_some(a.at($row, j), $mask));
                lanes.store_some(a.at($row, j), new, $mask);
                s.min(limit, s.abs(new))
            }
        }};
    }
    let mut row = vector_start::<T, S>(previous);
    let mut sums = [s.zero(); 2];
    let head_end = a.rows.min(vector_start::<T, S>(j) + len);
    for_each_vector!(lanes, row..head_end, |mask| {
        let below = s.select(rows_from(lanes, row, j + 1), update!(row, mask), s.zero());
        sums[0] = s.mul_add(below, below, sums[0]);
    });
    while row + 2 * len <= a.rows {
        for i in 0..2 {
            let parts = update!(row + i * len, None);
            sums[i] = s.mul_add(parts, parts, sums[i]);
        }
        row += 2 * len;
    }
    for_each_vector!(lanes, row..a.rows, |mask| {
        let parts = update!(row, mask);
        sums[1] = s.mul_add(parts, parts, sums[1]);
    });
    let _ = row;
    let [even, odd] = s.sum_pairs(s.add(sums[0], sums[1]));
    even + odd
}

/// The vectors of R that a reflector's zeros and one have displaced from its column.
struct Displaced<T: Scalar, S: Floats<T::Real>> {
    /// The column, and the new diagonal entry.
    diagonal: Option<(usize, T)>,
    /// From the vector that holds the row above the diagonal, up to the one that holds the
    /// diagonal.
    vectors: [MaybeUninit<S::Register>; 2],
}

impl<T: Scalar, S: Floats<T::Real>> Displaced<T, S> {
    const NONE: Self = Self { diagonal: None, vectors: [MaybeUninit::uninit(); 2] };

    /// # Safety
    /// The panel is the valid one that the entries came from.
    #[inline(always)]
    unsafe fn restore(&self, lanes: Lanes<T, S>, a: Panel<T>) {
        let Some((j, beta)) = self.diagonal else { return };
        let first = vector_start::<T, S>(j.saturating_sub(1));
        let mut row = first;
        // SAFETY: `make_reflector` has saved a vector for each of these, which are in column `j`.
        unsafe {
            for_each_vector!(
                lanes,
                row..a.rows.min(vector_start::<T, S>(j) + Lanes::<T, S>::LEN),
                |mask| {
                    let saved = self.vectors[usize::from(row > first)].assume_init();
                    let now = lanes.load_some(a.at(row, j), mask);
                    let merged = lanes.simd.select(rows_from(lanes, row, j), now, saved);
                    lanes.store_some(a.at(row, j), merged, mask);
                }
            );
            let _ = row;
            *a.at(j, j) = beta;
        }
    }
}

/// Turns column `j` into a reflector with explicit zeros and one, and returns its tau.
///
/// # Safety
/// The panel is valid, and has row and column `j`.
#[inline(always)]
unsafe fn make_reflector<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    a: Panel<T>,
    j: usize,
    squares: T::Real,
) -> (T, Displaced<T, S>) {
    let s = lanes.simd;
    let [least, most] = safe_magnitudes::<T>();
    // SAFETY: all entries are in column `j`, those of the last vector by its mask.
    unsafe {
        let alpha = *a.at(j, j);
        let is_safe = least * least < squares
            && squares < most * most
            && alpha.re().abs() < most
            && alpha.im().abs() < most;
        let (beta, tau, scale) = if is_safe {
            let norm = (squares + alpha.re() * alpha.re() + alpha.im() * alpha.im()).sqrt();
            let Reflector { beta, tau, divisor } = Reflector::new(alpha, norm);
            (beta, tau, Pivot::divide(T::ONE, divisor))
        } else {
            let column = std::slice::from_raw_parts_mut(a.at(j, j), a.rows - j);
            let tau = scaled_reflector(column);
            (column[0], tau, T::ONE)
        };
        let scale = lanes.factor(scale);
        let one =
            s.splat_pair(T::Real::ONE, if T::IS_COMPLEX { T::Real::ZERO } else { T::Real::ONE });
        let mut displaced = Displaced { diagonal: Some((j, beta)), ..Displaced::NONE };
        let first = vector_start::<T, S>(j.saturating_sub(1));
        let mut row = first;
        let head_end = a.rows.min(vector_start::<T, S>(j) + Lanes::<T, S>::LEN);
        for_each_vector!(lanes, row..head_end, |mask| {
            let old = lanes.load_some(a.at(row, j), mask);
            displaced.vectors[usize::from(row > first)].write(old);
            let is_below = rows_from(lanes, row, j + 1);
            let below = lanes.scale(s.select(is_below, old, s.zero()), scale);
            let implied = s.select(rows_from(lanes, row, j), one, s.zero());
            lanes.store_some(a.at(row, j), s.select(is_below, below, implied), mask);
        });
        for_each_vector!(lanes, row..a.rows, |mask| {
            let at = a.at(row, j);
            lanes.store_some(at, lanes.scale(lanes.load_some(at, mask), scale), mask);
        });
        let _ = row;
        (tau, displaced)
    }
}

/// Makes the reflector of a column that is too large or too small to square, or is not finite.
/// Leaves beta in its first entry, and returns tau.
#[cold]
#[inline(never)]
fn scaled_reflector<T: Scalar>(column: &mut [T]) -> T {
    let (alpha, rest) = column.split_first_mut().expect("the diagonal entry is there");
    if alpha.im() == T::Real::ZERO && rest.iter().all(|&entry| entry == T::ZERO) {
        return T::ZERO;
    }
    let parts = column.iter().flat_map(|entry| [entry.re().abs(), entry.im().abs()]);
    let largest = parts.fold(T::Real::min_positive_value(), T::Real::max);
    // A power of two, so that scaling is exact. Halves of it are applied, so that each is normal.
    let (_, exponent, _) = largest.min(T::Real::max_value()).integer_decode();
    let exponent = i32::from(exponent) - i32::from(T::Real::ONE.integer_decode().1);
    let two = T::Real::ONE + T::Real::ONE;
    let [first, second] = [exponent / 2, exponent - exponent / 2].map(|half| two.powi(-half));
    let mut squares = T::Real::ZERO;
    for entry in column.iter_mut() {
        *entry = times_real(times_real(*entry, first), second);
        squares += entry.re() * entry.re() + entry.im() * entry.im();
    }
    let Reflector { beta, tau, divisor } = Reflector::new(column[0], squares.sqrt());
    column[1..].iter_mut().for_each(|entry| *entry = Pivot::divide(*entry, divisor));
    column[0] = times_real(times_real(beta, first.recip()), second.recip());
    tau
}

/// The joint pass of reflectors `previous` and `j`.
struct Pass<T: Scalar, S> {
    lanes: Lanes<T, S>,
    a: Panel<T>,
    previous: usize,
    j: usize,
    /// The conjugate of the tau of reflector `j`.
    tau: T,
    weights: *mut T,
}

impl<T: Scalar, S: Floats<T::Real>> Pass<T, S> {
    /// Runs down `N` columns from `col` on, and replaces their weights.
    ///
    /// # Safety
    /// The panel is valid, and has these columns, whose weights are initialised.
    #[inline(always)]
    unsafe fn run<const N: usize>(&self, col: usize) {
        let &Self { lanes, a, previous, j, tau, weights } = self;
        let s = lanes.simd;
        let mut direct = [s.zero(); N];
        let mut crossed = [s.zero(); N];
        // SAFETY: every vector is within the panel's columns, the last one by its mask.
        unsafe {
            let mut factors = [lanes.factor(T::ZERO); N];
            for i in 0..N {
                factors[i] = lanes.factor(*weights.add(col + i));
            }
            let mut row = vector_start::<T, S>(previous);
            for_each_vector!(lanes, row..a.rows, |mask| {
                let old_v = lanes.load_some(a.at(row, previous), mask);
                let new_v = lanes.load_some(a.at(row, j), mask);
                for i in 0..N {
                    let at = a.at(row, col + i);
                    let entries = lanes.scale_sub(old_v, factors[i], lanes.load_some(at, mask));
                    lanes.store_some(at, entries, mask);
                    direct[i] = s.mul_add(entries, new_v, direct[i]);
                    if T::IS_COMPLEX {
                        crossed[i] = s.mul_add(entries, s.swap_pairs(new_v), crossed[i]);
                    }
                }
            });
            let _ = row;
            let conjugated_dots = lanes.finish_dots(direct, crossed, true);
            for i in 0..N {
                *weights.add(col + i) = tau * conjugated_dots[i].conj();
            }
        }
    }
}

/// Completes the upper triangle T for which a product of reflectors is `I - V T Vᴴ`, as LAPACK's
/// `larft` does. `gram` has `Vᴴ V` above its diagonal.
///
/// # Safety
/// Both are valid squares of one order. `factor` has the taus on its diagonal, and zeros elsewhere.
#[inline(always)]
pub unsafe fn triangular_factor<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    &gram: &Panel<T>,
    &factor: &Panel<T>,
) {
    let s = lanes.simd;
    // SAFETY: every vector is within the rows above the diagonal of column `j`, the last one by its
    // mask, in that column or an earlier one.
    unsafe {
        for j in 1..factor.cols {
            let tau = lanes.factor(*factor.at(j, j));
            let mut row = 0;
            for_each_vector!(lanes, row..j, |mask| {
                let mut sum = s.zero();
                for k in row..j {
                    let column = lanes.load_some(factor.at(row, k), mask);
                    sum = lanes.scale_sub(column, lanes.factor(*gram.at(k, j)), sum);
                }
                lanes.store_some(factor.at(row, j), lanes.scale(sum, tau), mask);
            });
            let _ = row;
        }
    }
}
