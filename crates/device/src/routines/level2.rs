//! Level 2: products of a matrix and a vector, triangular solves, and rank updates.

use super::enqueue;
use crate::args::triangle;
use crate::catalog::flag;
use crate::{MatMut, MatRef, Queue, VecMut, VecRef};
use ferroblas_counters::Routine;
use ferroblas_types::internal::{check, widened};
use ferroblas_types::{Diag, Result, Scalar, Uplo, c64};

/// Defines routines: their parameters, their operands, how those must fit, and their commands.
macro_rules! routines {
    ($(
        $(#[$doc:meta])+ fn $name:ident($($parameter:ident: $type:ty),+) as $routine:ident
        $operands:tt if $check:ident($($checked:expr),+) = $commands:expr;
    )+) => {
        impl Queue {$(
            $(#[$doc])+
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) or
            /// [`Error::NotSquare`](crate::Error::NotSquare) if the shapes do not fit.
            pub fn $name<T: Scalar>(&self, $($parameter: $type),+) -> Result {
                check::$check(stringify!($name), $($checked),+)?;
                enqueue!(self, Routine::$routine, $operands as ($($parameter),+), $commands)
            }
        )+}
    };
}

routines! {
    /// Computes `y = alpha A x + beta y`. Pass `a.t()` or `a.adjoint()` for the other forms.
    fn gemv(alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>) as Gemv
    [a, x; mut y] if gemv(a.shape(), x.len(), y.len())
    = |on| on.sweep(widened(alpha), (a, 0), x, widened(beta), y);

    /// Computes `y = alpha A x + beta y` for a symmetric A, reading only its triangle `uplo`.
    fn symv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>) as Symv
    [a, x; mut y] if with_square(a.shape(), x.len(), y.len())
    = |on| on.symmetric(false, uplo, [alpha, beta].map(widened), [a, x, y]);

    /// As [`symv`](Self::symv), for a Hermitian A, whose diagonal is taken to be real.
    fn hemv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>) as Hemv
    [a, x; mut y] if with_square(a.shape(), x.len(), y.len())
    = |on| on.symmetric(true, uplo, [alpha, beta].map(widened), [a, x, y]);

    /// Computes `x = A x` for the triangle `uplo` of A.
    fn trmv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>) as Trmv
    [a; mut x] if with_square(a.shape(), x.len(), x.len())
    = |on| match diag {
        Diag::Unit => on.sweep(c64::ONE, (a, triangle(uplo) | flag::UNIT), x, c64::ONE, x),
        Diag::NonUnit => on.sweep(c64::ONE, (a, triangle(uplo)), x, c64::ZERO, x),
    };

    /// Solves `A x = b` for the triangle `uplo` of A, where `x` holds `b` at first. A zero on the
    /// diagonal is no error: it gives infinity or NaN.
    fn trsv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>) as Trsv
    [a; mut x] if with_square(a.shape(), x.len(), x.len())
    = |on| on.rehearsed(|on| on.triangular(true, (uplo, diag), c64::ONE, a, x));

    /// Computes `A = alpha x yᴴ + A`.
    fn ger(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Ger
    [x, y; mut a] if ger(a.shape(), x.len(), y.len())
    = |on| on.update(0, widened(alpha), [x, y.conj_if(true), a]);

    /// Computes `A = alpha x yᵀ + A`.
    fn geru(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Geru
    [x, y; mut a] if ger(a.shape(), x.len(), y.len())
    = |on| on.update(0, widened(alpha), [x, y, a]);

    /// Computes `A = alpha x xᵀ + A` in the triangle `uplo`.
    fn syr(uplo: Uplo, alpha: T, x: VecRef<T>, a: MatMut<T>) as Syr
    [x; mut a] if with_square(a.shape(), x.len(), x.len())
    = |on| on.update(triangle(uplo), widened(alpha), [x, x, a]);

    /// Computes `A = alpha x xᴴ + A` in the triangle `uplo`, and leaves its diagonal real.
    fn her(uplo: Uplo, alpha: T::Real, x: VecRef<T>, a: MatMut<T>) as Her
    [x; mut a] if with_square(a.shape(), x.len(), x.len())
    = |on| on.update(triangle(uplo) | flag::HERMITIAN, widened(alpha), [x, x, a]);

    /// Computes `A = alpha x yᵀ + alpha y xᵀ + A` in the triangle `uplo`.
    fn syr2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Syr2
    [x, y; mut a] if with_square(a.shape(), x.len(), y.len())
    = |on| on.update(triangle(uplo) | flag::TWO_TERMS, widened(alpha), [x, y, a]);

    /// Computes `A = alpha x yᴴ + conj(alpha) y xᴴ + A` in the triangle `uplo`, and leaves its
    /// diagonal real.
    fn her2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>) as Her2
    [x, y; mut a] if with_square(a.shape(), x.len(), y.len())
    = |on| on.update(triangle(uplo) | flag::TWO_TERMS | flag::HERMITIAN, widened(alpha), [x, y, a]);
}
