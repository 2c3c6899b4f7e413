//! Solves a triangular system, a group of columns at a time.
//!
//! A group's own small triangle is solved in scalars. The rest of its columns go to gemv's kernel.
//! For `A x = b` that follows the triangle, as axpys which take the new unknowns out of the
//! remaining equations. For `Aᵀ x = b` it precedes the triangle, as dot products with the unknowns
//! that are known already.
//!
//! ```text
//!     │ ╲             a lower triangle, with a group of columns from `col`
//!     │   ├╲
//!     │   │t ╲        t: the group's triangle
//!     │   ├───┤╲
//!     │   │ g │  ╲    g: the rows for gemv's kernel
//!     └───┴───┴────
//! ```

use super::Columns;
use super::gemv::{Gemv, entry, for_groups, group, widest, widest_for};
use crate::simd::native::{Floats, Lanes, opaque, prefetch};
use crate::triangle::Pivot;
use core::ops::Range;
use ferroblas_types::{Diag, Scalar, Uplo};

/// Up to this order a triangle is likely to be in L2, where prefetching costs more than it gains.
const MAX_ORDER_IN_L2: usize = 400;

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

/// # Safety
/// The block's triangle is readable, with its main diagonal unless that is unit. The block's
/// entries of x are initialised and writable, and no other thread uses them.
#[inline(always)]
pub unsafe fn trsv<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Trsv<T>) {
    let job @ &Trsv { a, uplo, transposed, ref block, x, .. } = &job.clone();
    let forward = (uplo == Uplo::Lower) != transposed;
    let rest = Gemv { a, rows: 0..0, cols: 0..0, alpha: -T::ONE, x, y: x };
    // `widest_for` keeps a group narrower than the band, so all of its triangle is stored.
    for_groups!(block, widest::<T, S>(), widest_for(&a), forward, |G, col| {
        let outside = if uplo == Uplo::Lower { col + G..block.end } else { block.start..col };
        if block.end - block.start > MAX_ORDER_IN_L2 {
            // The hardware cannot foresee where the next group's columns start.
            let next = if forward { col + G } else { col.wrapping_sub(G) };
            let top = if uplo == Uplo::Lower { next } else { a.diagonals.rows(next, block).start };
            for column in a.group::<G>(next, 1) {
                prefetch(column.ptr.wrapping_add(top));
                prefetch(column.ptr.wrapping_add(top).wrapping_byte_add(64));
            }
        }
        // SAFETY: the group's triangle and its stored rows in `outside` lie within the block. No
        // column of the group is in `outside`, so x may serve `group` as both input and output.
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

/// Solves for `G` unknowns from `col`, from whose equations all other unknowns have been
/// eliminated.
///
/// # Safety
/// Their triangle is readable, in contiguous columns unless `G` is one. Their entries of x are
/// initialised and writable.
#[inline(always)]
unsafe fn triangle<T: Scalar, const G: usize, const TRANSPOSED: bool, const FORWARD: bool>(
    &Trsv { a, diag, x, .. }: &Trsv<T>,
    col: usize,
) {
    let mut columns = a.group::<G>(col, 1);
    for g in 0..if G > 1 { G } else { 0 } {
        columns[g].stride = 1;
    }
    let place = |nth| if FORWARD { nth } else { G - 1 - nth };
    let mut unknowns = [T::ZERO; G];
    // The compiler would not unroll the outer loop.
    macro_rules! find {
        ($($nth:literal)+) => {$(
            if const { $nth < G } {
                let nth = $nth;
                let i = place(nth);
                // SAFETY: `i` and `p` are under `G`, and `p` is solved before `i`, so the entry
                // that links them is in the stored triangle. The diagonal is read only if it is
                // stored.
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
