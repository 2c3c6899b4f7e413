//! Masks for the edges of a group of columns, where some columns have a row and others do not.
//!
//! They are used only if `S::MASKS` says that masks are cheap. Otherwise every mask here is `None`,
//! and each function is the plain operation.

use crate::simd::native::{Floats, Lanes};
use crate::strided::Diagonals;
use core::ops::Range;
use ferroblas_types::Scalar;

/// For one vector of rows at an edge, a bit for each lane.
#[derive(Clone, Copy)]
pub struct EdgeLanes {
    /// The lanes that any column of the group has.
    any_column: u32,
    /// The lanes on the diagonals in the last column, and those of the rows after the vector, up to
    /// 32 bits. Each earlier column has the same rows moved up by one, which is a shift.
    last_column: u32,
}

impl EdgeLanes {
    /// The vector that starts at `row`, in a group that has `rows` and ends with column `last_col`.
    #[inline(always)]
    pub fn new<T: Scalar, S: Floats<T::Real>>(
        Diagonals { first, last }: Diagonals,
        last_col: usize,
        row: usize,
        rows: Range<usize>,
    ) -> Self {
        /// Entry `count` has its lowest `count` bits set.
        static LOW_BITS: [u32; 33] = {
            let mut bits = [0; 33];
            let mut count = 0;
            while count < 32 {
                bits[count + 1] = bits[count] << 1 | 1;
                count += 1;
            }
            bits
        };
        let parts = Lanes::<T, S>::PARTS;
        let before = |end: isize| {
            LOW_BITS[(end - row as isize).clamp(0, (32 / parts) as isize) as usize * parts]
        };
        let span = |start: isize, end: isize| before(end) ^ before(start);
        Self {
            any_column: span(rows.start as isize, rows.end as isize),
            last_column: span(last_col as isize + first, last_col as isize + last + 1),
        }
    }

    /// The mask of the lanes that any column has.
    #[inline(always)]
    pub fn of_any_column<T: Scalar, S: Floats<T::Real>>(
        s: S,
        edge: Option<Self>,
    ) -> Option<S::Mask> {
        if !S::MASKS {
            return None;
        }
        Some(s.mask_of(edge?.any_column))
    }

    /// The mask of the column that is `before_last` columns before the last.
    #[inline(always)]
    pub fn of_column<T: Scalar, S: Floats<T::Real>>(
        s: S,
        edge: Option<Self>,
        before_last: usize,
    ) -> Option<S::Mask> {
        if !S::MASKS {
            return None;
        }
        let Self { any_column, last_column } = edge?;
        Some(s.mask_of(any_column & last_column >> (before_last * Lanes::<T, S>::PARTS)))
    }
}

/// Loads the lanes of `mask` or of `prefix`, or all lanes if there is neither.
///
/// # Safety
/// Those lanes are readable at `from`.
#[inline(always)]
pub unsafe fn load<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    from: *const T,
    prefix: Option<S::Prefix>,
    mask: Option<S::Mask>,
) -> S::Register {
    // SAFETY: either load touches only the chosen lanes, which are readable.
    unsafe {
        if S::MASKS
            && let Some(mask) = mask
        {
            return lanes.simd.load_masked(from.cast(), mask);
        }
        lanes.load_some(from, prefix)
    }
}

/// `a * b + sum`, but `sum` outside `mask`: a zero in `a` would make NaN of an infinity in `b`.
#[inline(always)]
pub fn mul_add<T: Scalar, S: Floats<T::Real>>(
    Lanes { simd, .. }: Lanes<T, S>,
    a: S::Register,
    b: S::Register,
    sum: S::Register,
    mask: Option<S::Mask>,
) -> S::Register {
    let result = simd.mul_add(a, b, sum);
    if S::MASKS
        && let Some(mask) = mask
    {
        simd.select(mask, result, sum)
    } else {
        result
    }
}
