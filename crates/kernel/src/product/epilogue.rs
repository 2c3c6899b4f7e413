//! Adds tiles that were computed in a buffer to C.
//!
//! A tile normally applies beta and stores to C straight from its registers. That needs contiguous
//! columns, and all of the tile to be wanted. Where C has a row stride, or the tile crosses the
//! diagonal of a triangular result, the driver points the tile at a buffer and then calls this.

use crate::simd::native::{Floats, Lanes};
use crate::strided::{Diagonals, Strided, StridedVec};
use crate::vector::walk;
use ferroblas_types::Scalar;

/// `C = sums + beta C`, for the entries in `region`. C is not read if `beta` is zero.
pub struct Epilogue<T> {
    pub rows: usize,
    pub cols: usize,
    /// `alpha A B`, in contiguous columns.
    pub sums: Strided<T>,
    pub beta: T,
    pub c: Strided<T>,
    pub region: Diagonals,
}

/// # Safety
/// The entries in `region` are readable in `sums` and writable in `c`. Unless `beta` is zero they
/// are readable in `c` too.
#[inline(always)]
pub unsafe fn epilogue<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, job: &Epilogue<T>) {
    let &Epilogue { rows, cols, sums, beta, c, region } = job;
    macro_rules! update_c {
        (|$sum:ident, $at:ident, $column:ident| $value:expr) => {
            for col in 0..cols {
                let part = region.rows(col, &(0..rows));
                let from = StridedVec::contiguous(sums.at(0, col).wrapping_add(part.start));
                let $column = c.col(col).skip(part.start);
                walk!(lanes, part.end - part.start, [from, $column], 2usize, |$at| {
                    // SAFETY: the walk stays within `part`, the column's rows in `region`, and C is
                    // loaded only if `beta` is not zero.
                    unsafe {
                        let $sum = $at.load(from);
                        $at.store($column, $value);
                    }
                });
            }
        };
    }
    if beta == T::ZERO {
        update_c!(|sum, at, column| sum);
    } else if beta == T::ONE {
        update_c!(|sum, at, column| lanes.simd.add(sum, at.load(column)));
    } else {
        let beta = lanes.factor(beta);
        update_c!(|sum, at, column| lanes.scale_add(at.load(column), beta, sum));
    }
}
