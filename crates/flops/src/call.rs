//! The description of a call.

use crate::Routine;
use ferroblas_types::{Diag, ElementType, Op, Side};

/// A call of a routine, with all that its cost depends on. Set the fields that [`Call::new`] leaves
/// at their defaults; those that a routine does not have are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Call {
    /// The routine.
    pub routine: Routine,
    /// The type of the inputs.
    pub element: ElementType,
    /// The type of the output. By default that of the inputs.
    pub output: ElementType,
    /// BLAS's `m`: the rows of a general matrix.
    pub m: usize,
    /// BLAS's `n`: the columns of a matrix, or the length of a vector.
    pub n: usize,
    /// BLAS's `k`: the depth of a product, or the diagonals beside the main one in a half band.
    pub k: usize,
    /// The diagonals of a general band below the main one. By default none.
    pub kl: usize,
    /// Those above it. By default none.
    pub ku: usize,
    /// What is done to A. By default nothing.
    pub op_a: Op,
    /// The side of A. By default the left.
    pub side: Side,
    /// Whether A's diagonal is stored. By default it is.
    pub diag: Diag,
    /// The number of equal problems. By default one.
    pub batch: usize,
}

impl Call {
    /// A single call with the sizes `[m, n, k]`.
    pub const fn new(routine: Routine, element: ElementType, [m, n, k]: [usize; 3]) -> Self {
        let (op_a, side, diag) = (Op::NoTrans, Side::Left, Diag::NonUnit);
        Self {
            routine,
            element,
            output: element,
            m,
            n,
            k,
            kl: 0,
            ku: 0,
            op_a,
            side,
            diag,
            batch: 1,
        }
    }
}
