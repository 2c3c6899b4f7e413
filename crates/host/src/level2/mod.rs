//! Level 2: products of a matrix and a vector, triangular solves, and rank updates.
//!
//! Dense, band and packed matrices all become a `Stored`, so each operation is written once and the
//! routines here only name it.

mod choice;
mod column_parts;
mod contiguous;
mod product;
mod symmetric;
mod triangular;
mod update;

pub(crate) use product::general;

use ferroblas_counters::{Routine, record};
use ferroblas_types::{
    BandRef, Diag, MatMut, MatRef, PackedMut, PackedRef, Result, Scalar, Uplo, VecMut, VecRef,
};

/// Defines routines, with the errors that they all have.
macro_rules! routines {
    (
        $($(#[$doc:meta])+ fn $name:ident($($parameter:ident: $type:ty),+)
        as $routine:ident = $operation:path [$($argument:expr),+];)+
    ) => {$(
        $(#[$doc])+
        ///
        /// # Errors
        /// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare)
        /// if the shapes do not fit.
        #[inline(always)]
        pub fn $name<T: Scalar>($($parameter: $type),+) -> Result {
            let call = record!(Routine::$routine, $($parameter),+);
            call.unless_refused($operation(stringify!($name), $($argument),+))
        }
    )+};
}

routines! {
    /// Computes `y = alpha A x + beta y`. Pass `a.t()` or `a.adjoint()` for the other forms.
    fn gemv(alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Gemv = product::general[alpha, a.into(), x, beta, y];
    /// As [`gemv`], for a band matrix.
    fn gbmv(alpha: T, a: BandRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Gbmv = product::general[alpha, a.into(), x, beta, y];

    /// Computes `y = alpha A x + beta y` for a symmetric A, reading only its triangle `uplo`.
    fn symv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Symv = symmetric::symmetric[false, uplo, alpha, a.into(), x, beta, y];
    /// As [`symv`], for a band matrix.
    fn sbmv(uplo: Uplo, alpha: T, a: BandRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Sbmv = symmetric::symmetric[false, uplo, alpha, a.into(), x, beta, y];
    /// As [`symv`], for a packed matrix.
    fn spmv(alpha: T, a: PackedRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Spmv = symmetric::symmetric[false, a.uplo(), alpha, a.into(), x, beta, y];
    /// As [`symv`], for a Hermitian A. The imaginary parts of its diagonal are taken to be zero.
    fn hemv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Hemv = symmetric::symmetric[true, uplo, alpha, a.into(), x, beta, y];
    /// As [`hemv`], for a band matrix.
    fn hbmv(uplo: Uplo, alpha: T, a: BandRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Hbmv = symmetric::symmetric[true, uplo, alpha, a.into(), x, beta, y];
    /// As [`hemv`], for a packed matrix.
    fn hpmv(alpha: T, a: PackedRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Hpmv = symmetric::symmetric[true, a.uplo(), alpha, a.into(), x, beta, y];

    /// Computes `x = A x` for the triangle `uplo` of A.
    fn trmv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>)
        as Trmv = triangular::multiply[uplo, diag, a.into(), x];
    /// As [`trmv`], for a band matrix.
    fn tbmv(uplo: Uplo, diag: Diag, a: BandRef<T>, x: VecMut<T>)
        as Tbmv = triangular::multiply[uplo, diag, a.into(), x];
    /// As [`trmv`], for a packed matrix.
    fn tpmv(diag: Diag, a: PackedRef<T>, x: VecMut<T>)
        as Tpmv = triangular::multiply[a.uplo(), diag, a.into(), x];
    /// Solves `A x = b` for the triangle `uplo` of A, where `x` holds `b` at first. A zero on the
    /// diagonal is no error: it gives infinity or NaN.
    fn trsv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>)
        as Trsv = triangular::solve[uplo, diag, a.into(), x];
    /// As [`trsv`], for a band matrix.
    fn tbsv(uplo: Uplo, diag: Diag, a: BandRef<T>, x: VecMut<T>)
        as Tbsv = triangular::solve[uplo, diag, a.into(), x];
    /// As [`trsv`], for a packed matrix.
    fn tpsv(diag: Diag, a: PackedRef<T>, x: VecMut<T>)
        as Tpsv = triangular::solve[a.uplo(), diag, a.into(), x];

    /// Computes `A = alpha x yᴴ + A`.
    fn ger(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Ger = update::general[alpha, x, y.conj(), a.into()];
    /// Computes `A = alpha x yᵀ + A`.
    fn geru(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Geru = update::general[alpha, x, y, a.into()];
    /// Computes `A = alpha x xᵀ + A` in the triangle `uplo`.
    fn syr(uplo: Uplo, alpha: T, x: VecRef<T>, a: MatMut<T>)
        as Syr = update::symmetric[false, uplo, alpha, x, None, a.into()];
    /// As [`syr`], for a packed matrix.
    fn spr(alpha: T, x: VecRef<T>, a: PackedMut<T>)
        as Spr = update::symmetric[false, a.as_ref().uplo(), alpha, x, None, a.into()];
    /// Computes `A = alpha x xᴴ + A` in the triangle `uplo`, and leaves its diagonal real.
    fn her(uplo: Uplo, alpha: T::Real, x: VecRef<T>, a: MatMut<T>)
        as Her = update::symmetric[true, uplo, T::from_real(alpha), x, None, a.into()];
    /// As [`her`], for a packed matrix.
    fn hpr(alpha: T::Real, x: VecRef<T>, a: PackedMut<T>)
        as Hpr = update::symmetric[true, a.as_ref().uplo(), T::from_real(alpha), x, None, a.into()];
    /// Computes `A = alpha x yᵀ + alpha y xᵀ + A` in the triangle `uplo`.
    fn syr2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Syr2 = update::symmetric[false, uplo, alpha, x, Some(y), a.into()];
    /// As [`syr2`], for a packed matrix.
    fn spr2(alpha: T, x: VecRef<T>, y: VecRef<T>, a: PackedMut<T>)
        as Spr2 = update::symmetric[false, a.as_ref().uplo(), alpha, x, Some(y), a.into()];
    /// Computes `A = alpha x yᴴ + conj(alpha) y xᴴ + A` in the triangle `uplo`, and leaves its
    /// diagonal real.
    fn her2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Her2 = update::symmetric[true, uplo, alpha, x, Some(y), a.into()];
    /// As [`her2`], for a packed matrix.
    fn hpr2(alpha: T, x: VecRef<T>, y: VecRef<T>, a: PackedMut<T>)
        as Hpr2 = update::symmetric[true, a.as_ref().uplo(), alpha, x, Some(y), a.into()];
}
