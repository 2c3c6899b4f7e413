//! Solves a triangular system a group of columns at a time: the group's own triangle in scalars,
//! and the rest of its columns by the kernel of products.

use super::Columns;
use super::gemv::{Gemv, entry, for_groups, group, widest, worthwhile};
use crate::simd::native::{Floats, Lanes, opaque, prefetch};
use crate::triangle::Pivot;
use core::ops::Range;
use ferroblas_types::{Diag, Scalar, Uplo};

/// The order up to which a triangle is likely in L2, where prefetching does not repay itself.
const NEAR: usize = 400;

/// A triangular system `A x = b` or `Aᵀ x = b`, solved in place.
#[derive(Clone)]
pub struct Trsv<T> {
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
pub unsafe fn trsv<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Trsv<T>) {
    let job @ &Trsv { a, uplo, transposed, ref block, x, .. } = &job.clone();
    let forward = (uplo == Uplo::Lower) != transposed;
    let rest = Gemv { a, rows: 0..0, cols: 0..0, alpha: -T::ONE, x, y: x };
    // So narrow a group's triangle also lies within the band.
    for_groups!(block, widest::<T, S>(), worthwhile(&a), forward, |G, col| {
        let outside = if uplo == Uplo::Lower { col + G..block.end } else { block.start..col };
        if block.end - block.start > NEAR {
            // The hardware cannot foresee where the next group's columns start.
            let next = if forward { col + G } else { col.wrapping_sub(G) };
            let top = if uplo == Uplo::Lower { next } else { a.diagonals.rows(next, block).start };
            for column in a.group::<G>(next, 1) {
                prefetch(column.ptr.wrapping_add(top));
                prefetch(column.ptr.wrapping_add(top).wrapping_byte_add(64));
            }
        }
        // SAFETY: the module's terms, and the group's own rows are not in the window.
        unsafe {
            if transposed {
                group::<T, S, G, false, true>(lanes, &rest, (col, None), &outside, a.conjugate);
                match forward {
                    true => triangle::<T, G, true, true>(job, col),
                    false => triangle::<T, G, true, false>(job, col),
                }
            } else {
                match forward {
                    true => triangle::<T, G, false, true>(job, col),
                    false => triangle::<T, G, false, false>(job, col),
                }
                group::<T, S, G, true, false>(lanes, &rest, (col, None), &outside, false);
            }
        }
    });
}

/// Solves for `G` unknowns from `col`, on which no others bear any longer.
///
/// # Safety
/// Their triangle is stored, in contiguous columns unless `G` is one.
#[inline(always)]
unsafe fn triangle<T: Scalar, const G: usize, const TRANSPOSED: bool, const FORWARD: bool>(
    &Trsv { a, diag, x, .. }: &Trsv<T>,
    col: usize,
) {
    let mut columns = a.group::<G>(col, 1);
    for g in 0..if G > 1 { G } else { 0 } {
        columns[g].stride = 1;
    }
    let (place, mut unknowns) = (|nth| if FORWARD { nth } else { G - 1 - nth }, [T::ZERO; G]);
    // The compiler would not unroll the outer loop.
    macro_rules! find {
        ($($nth:literal)+) => {$(
            if const { $nth < G } {
                let (nth, i) = ($nth, place($nth));
                // SAFETY: the caller's promise.
                unsafe {
                    let mut value = *x.add(col + i);
                    for found in 0..nth {
                        let p = place(found);
                        let (row, column) = if TRANSPOSED { (p, i) } else { (i, p) };
                        value -= entry(columns[column], col + row, a.conjugate) * unknowns[p];
                    }
                    if diag == Diag::NonUnit {
                        value = Pivot::divide(value, entry(columns[i], col + i, a.conjugate));
                    }
                    unknowns[i] = value;
                    *x.add(col + i) = unknowns[i];
                }
            }
        )+};
    }
    find!(0 1 2 3 4 5 6 7);
}
