//! Level 2: products of a matrix and a vector, triangular solves, and rank updates.

use super::enqueue::{enqueue, scalars};
use crate::catalog::params::Flags;
use crate::memory::{MatMut, MatRef, VecMut, VecRef};
use crate::plan::{Scalars, Triangular, triangle};
use crate::queue::Queue;
use ferroblas_counters::Routine;
use ferroblas_types::internal::{check, widened};
use ferroblas_types::{Diag, Result, Scalar, Uplo, c64};

/// Defines each routine from its signature, the views that it reads and writes, the check of its
/// shapes, and what it asks of the planner.
macro_rules! level2_routines {
    ($(
        $(#[$doc:meta])+ fn $name:ident($($parameter:ident: $type:ty),+) as $routine:ident
        $operands:tt if $check:ident($($checked:expr),+) = $build:expr;
    )+) => {
        impl Queue {$(
            $(#[$doc])+
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) or
            /// [`Error::NotSquare`](crate::Error::NotSquare) if the shapes do not fit.
            pub fn $name<T: Scalar>(&self, $($parameter: $type),+) -> Result {
                check::$check(stringify!($name), $($checked),+)?;
                enqueue!(self, Routine::$routine, $operands as ($($parameter),+), $build)
            }
        )+}
    };
}

level2_routines! {
    /// Computes `y = alpha A x + beta y`. Pass `a.t()` or `a.adjoint()` for the other forms.
    fn gemv(alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>) as Gemv
    [a, x; mut y] if gemv(a.shape(), x.len(), y.len())
    = |planner| planner.gemv(a, Flags::NONE, x, y, scalars(alpha, beta));

    /// Computes `y = alpha A x + beta y` for a symmetric A, reading only its triangle `uplo`.
    fn symv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>) as Symv
    [a, x; mut y] if with_square(a.shape(), x.len(), y.len())
    = |planner| planner.symv(uplo, false, [a, x, y], scalars(alpha, beta));

    /// As [`symv`](Self::symv), for a Hermitian A, whose diagonal is taken to be real.
    fn hemv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>) as Hemv
    [a, x; mut y] if with_square(a.shape(), x.len(), y.len())
    = |planner| planner.symv(uplo, true, [a, x, y], scalars(alpha, beta));

    /// Computes `x = A x` for the triangle `uplo` of A.
    fn trmv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>) as Trmv
    [a; mut x] if with_square(a.shape(), x.len(), x.len())
    = |planner| match diag {
        // The kernel leaves a unit diagonal out, and a beta of one adds its terms.
        Diag::Unit => {
            planner.gemv(a, triangle(uplo) | Flags::UNIT_DIAGONAL, x, x, scalars(T::ONE, T::ONE));
        }
        Diag::NonUnit => planner.gemv(a, triangle(uplo), x, x, Scalars::OVERWRITE),
    };

    /// Solves `A x = b` for the triangle `uplo` of A, where `x` holds `b` at first. A zero on the
    /// diagonal is no error: it gives infinity or NaN.
    fn trsv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>) as Trsv
    [a; mut x] if with_square(a.shape(), x.len(), x.len())
    = |planner| planner.trsm(c64::ONE, Triangular { uplo, diag, a, b: x });

    /// Computes `A = alpha x yᴴ + A`.
    fn ger(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Ger
    [x, y; mut a] if ger(a.shape(), x.len(), y.len())
    = |planner| planner.rank_1_update(widened(alpha), [x, y.conj_if(true), a], Flags::NONE);

    /// Computes `A = alpha x yᵀ + A`.
    fn geru(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Geru
    [x, y; mut a] if ger(a.shape(), x.len(), y.len())
    = |planner| planner.rank_1_update(widened(alpha), [x, y, a], Flags::NONE);

    /// Computes `A = alpha x xᵀ + A` in the triangle `uplo`.
    fn syr(uplo: Uplo, alpha: T, x: VecRef<T>, a: MatMut<T>) as Syr
    [x; mut a] if with_square(a.shape(), x.len(), x.len())
    = |planner| planner.rank_1_update(widened(alpha), [x, x, a], triangle(uplo));

    /// Computes `A = alpha x xᴴ + A` in the triangle `uplo`, and leaves its diagonal real.
    fn her(uplo: Uplo, alpha: T::Real, x: VecRef<T>, a: MatMut<T>) as Her
    [x; mut a] if with_square(a.shape(), x.len(), x.len())
    = |planner| planner.rank_1_update(widened(alpha), [x, x, a], triangle(uplo) | Flags::HERMITIAN);

    /// Computes `A = alpha x yᵀ + alpha y xᵀ + A` in the triangle `uplo`.
    fn syr2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Syr2
    [x, y; mut a] if with_square(a.shape(), x.len(), y.len())
    = |planner| planner.rank_2_update(widened(alpha), [x, y, a], triangle(uplo));

    /// Computes `A = alpha x yᴴ + conj(alpha) y xᴴ + A` in the triangle `uplo`, and leaves its
    /// diagonal real.
    fn her2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Her2
    [x, y; mut a] if with_square(a.shape(), x.len(), y.len())
    = |planner| planner.rank_2_update(widened(alpha), [x, y, a], triangle(uplo) | Flags::HERMITIAN);
}
