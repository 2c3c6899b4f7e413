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
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut y = [0.0; 2];
    /// gemv(1.0, a, x, 0.0, VecMut::new(&mut y))?;
    /// assert_eq!(y, [5.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("sgemv", "dgemv", "cgemv", "zgemv", "matvec"))]
    fn gemv(alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Gemv = product::general[alpha, a.into(), x, beta, y];
    /// As [`gemv`], for a band matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// // The matrix [[1, 0], [3, 4]], a column at a time.
    /// let a = BandRef::new(&[1.0, 3.0, 4.0, 0.0], Layout::ColMajor, 2, 2, 1, 0, 2)?;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut y = [0.0; 2];
    /// gbmv(1.0, a, x, 0.0, VecMut::new(&mut y))?;
    /// assert_eq!(y, [1.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("sgbmv", "dgbmv", "cgbmv", "zgbmv"))]
    fn gbmv(alpha: T, a: BandRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Gbmv = product::general[alpha, a.into(), x, beta, y];

    /// Computes `y = alpha A x + beta y` for a symmetric A, reading only its triangle `uplo`.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = MatRef::row_major(&[1.0, f64::NAN, 3.0, 4.0], 2, 2)?; // The NaN is not read.
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut y = [0.0; 2];
    /// symv(Uplo::Lower, 1.0, a, x, 0.0, VecMut::new(&mut y))?;
    /// assert_eq!(y, [7.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("ssymv", "dsymv"))]
    fn symv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Symv = symmetric::symmetric[false, uplo, alpha, a.into(), x, beta, y];
    /// As [`symv`], for a band matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// // The lower triangle of [[1, 3], [3, 4]], a column at a time.
    /// let a = BandRef::new(&[1.0, 3.0, 4.0, 0.0], Layout::ColMajor, 2, 2, 1, 0, 2)?;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut y = [0.0; 2];
    /// sbmv(Uplo::Lower, 1.0, a, x, 0.0, VecMut::new(&mut y))?;
    /// assert_eq!(y, [7.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("ssbmv", "dsbmv"))]
    fn sbmv(uplo: Uplo, alpha: T, a: BandRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Sbmv = symmetric::symmetric[false, uplo, alpha, a.into(), x, beta, y];
    /// As [`symv`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = PackedRef::new(&[1.0, 3.0, 4.0], Layout::ColMajor, Uplo::Lower, 2)?;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut y = [0.0; 2];
    /// spmv(1.0, a, x, 0.0, VecMut::new(&mut y))?;
    /// assert_eq!(y, [7.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("sspmv", "dspmv"))]
    fn spmv(alpha: T, a: PackedRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Spmv = symmetric::symmetric[false, a.uplo(), alpha, a.into(), x, beta, y];
    /// As [`symv`], for a Hermitian A. The imaginary parts of its diagonal are taken to be zero.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let entries = [c64::ONE, c64::ZERO, c64::I, c64::ONE];
    /// let a = MatRef::row_major(&entries, 2, 2)?;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut y = [c64::ZERO; 2];
    /// hemv(Uplo::Lower, c64::ONE, a, x, c64::ZERO, VecMut::new(&mut y))?;
    /// assert_eq!(y, [c64::new(2.0, 0.0), c64::new(0.0, 2.0)]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("chemv", "zhemv"))]
    fn hemv(uplo: Uplo, alpha: T, a: MatRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Hemv = symmetric::symmetric[true, uplo, alpha, a.into(), x, beta, y];
    /// As [`hemv`], for a band matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let entries = [c64::ONE, c64::I, c64::ONE, c64::ZERO];
    /// let a = BandRef::new(&entries, Layout::ColMajor, 2, 2, 1, 0, 2)?;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut y = [c64::ZERO; 2];
    /// hbmv(Uplo::Lower, c64::ONE, a, x, c64::ZERO, VecMut::new(&mut y))?;
    /// assert_eq!(y, [c64::new(2.0, 0.0), c64::new(0.0, 2.0)]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("chbmv", "zhbmv"))]
    fn hbmv(uplo: Uplo, alpha: T, a: BandRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Hbmv = symmetric::symmetric[true, uplo, alpha, a.into(), x, beta, y];
    /// As [`hemv`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = PackedRef::new(&[c64::ONE, c64::I, c64::ONE], Layout::ColMajor, Uplo::Lower, 2)?;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut y = [c64::ZERO; 2];
    /// hpmv(c64::ONE, a, x, c64::ZERO, VecMut::new(&mut y))?;
    /// assert_eq!(y, [c64::new(2.0, 0.0), c64::new(0.0, 2.0)]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("chpmv", "zhpmv"))]
    fn hpmv(alpha: T, a: PackedRef<T>, x: VecRef<T>, beta: T, y: VecMut<T>)
        as Hpmv = symmetric::symmetric[true, a.uplo(), alpha, a.into(), x, beta, y];

    /// Computes `x = A x` for the triangle `uplo` of A.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = MatRef::row_major(&[1.0, f64::NAN, 3.0, 4.0], 2, 2)?; // The NaN is not read.
    /// let mut x = [1.0, 2.0];
    /// trmv(Uplo::Lower, Diag::NonUnit, a, VecMut::new(&mut x))?;
    /// assert_eq!(x, [1.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("strmv", "dtrmv", "ctrmv", "ztrmv"))]
    fn trmv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>)
        as Trmv = triangular::multiply[uplo, diag, a.into(), x];
    /// As [`trmv`], for a band matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// // The matrix [[1, 0], [3, 4]], a column at a time.
    /// let a = BandRef::new(&[1.0, 3.0, 4.0, 0.0], Layout::ColMajor, 2, 2, 1, 0, 2)?;
    /// let mut x = [1.0, 2.0];
    /// tbmv(Uplo::Lower, Diag::NonUnit, a, VecMut::new(&mut x))?;
    /// assert_eq!(x, [1.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("stbmv", "dtbmv", "ctbmv", "ztbmv"))]
    fn tbmv(uplo: Uplo, diag: Diag, a: BandRef<T>, x: VecMut<T>)
        as Tbmv = triangular::multiply[uplo, diag, a.into(), x];
    /// As [`trmv`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = PackedRef::new(&[1.0, 3.0, 4.0], Layout::ColMajor, Uplo::Lower, 2)?;
    /// let mut x = [1.0, 2.0];
    /// tpmv(Diag::NonUnit, a, VecMut::new(&mut x))?;
    /// assert_eq!(x, [1.0, 11.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("stpmv", "dtpmv", "ctpmv", "ztpmv"))]
    fn tpmv(diag: Diag, a: PackedRef<T>, x: VecMut<T>)
        as Tpmv = triangular::multiply[a.uplo(), diag, a.into(), x];
    /// Solves `A x = b` for the triangle `uplo` of A, where `x` holds `b` at first. A zero on the
    /// diagonal is no error: it gives infinity or NaN.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = MatRef::row_major(&[1.0, f64::NAN, 3.0, 4.0], 2, 2)?; // The NaN is not read.
    /// let mut x = [1.0, 11.0];
    /// trsv(Uplo::Lower, Diag::NonUnit, a, VecMut::new(&mut x))?;
    /// assert_eq!(x, [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("strsv", "dtrsv", "ctrsv", "ztrsv", "solve"))]
    fn trsv(uplo: Uplo, diag: Diag, a: MatRef<T>, x: VecMut<T>)
        as Trsv = triangular::solve[uplo, diag, a.into(), x];
    /// As [`trsv`], for a band matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// // The matrix [[1, 0], [3, 4]], a column at a time.
    /// let a = BandRef::new(&[1.0, 3.0, 4.0, 0.0], Layout::ColMajor, 2, 2, 1, 0, 2)?;
    /// let mut x = [1.0, 11.0];
    /// tbsv(Uplo::Lower, Diag::NonUnit, a, VecMut::new(&mut x))?;
    /// assert_eq!(x, [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("stbsv", "dtbsv", "ctbsv", "ztbsv"))]
    fn tbsv(uplo: Uplo, diag: Diag, a: BandRef<T>, x: VecMut<T>)
        as Tbsv = triangular::solve[uplo, diag, a.into(), x];
    /// As [`trsv`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let a = PackedRef::new(&[1.0, 3.0, 4.0], Layout::ColMajor, Uplo::Lower, 2)?;
    /// let mut x = [1.0, 11.0];
    /// tpsv(Diag::NonUnit, a, VecMut::new(&mut x))?;
    /// assert_eq!(x, [1.0, 2.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("stpsv", "dtpsv", "ctpsv", "ztpsv"))]
    fn tpsv(diag: Diag, a: PackedRef<T>, x: VecMut<T>)
        as Tpsv = triangular::solve[a.uplo(), diag, a.into(), x];

    /// Computes `A = alpha x yᴴ + A`.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let y = VecRef::new(&[3.0, 4.0]);
    /// let mut a = [0.0; 4];
    /// ger(1.0, x, y, MatMut::row_major(&mut a, 2, 2)?)?;
    /// assert_eq!(a, [3.0, 4.0, 6.0, 8.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("sger", "dger", "cgerc", "zgerc", "gerc", "outer"))]
    fn ger(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Ger = update::general[alpha, x, y.conj(), a.into()];
    /// Computes `A = alpha x yᵀ + A`.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut a = [c64::ZERO; 4];
    /// geru(c64::ONE, x, x, MatMut::row_major(&mut a, 2, 2)?)?;
    /// assert_eq!(a, [c64::ONE, c64::I, c64::I, -c64::ONE]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("cgeru", "zgeru"))]
    fn geru(alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Geru = update::general[alpha, x, y, a.into()];
    /// Computes `A = alpha x xᵀ + A` in the triangle `uplo`.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut a = [0.0; 4];
    /// syr(Uplo::Lower, 1.0, x, MatMut::row_major(&mut a, 2, 2)?)?;
    /// assert_eq!(a, [1.0, 0.0, 2.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("ssyr", "dsyr"))]
    fn syr(uplo: Uplo, alpha: T, x: VecRef<T>, a: MatMut<T>)
        as Syr = update::symmetric[false, uplo, alpha, x, None, a.into()];
    /// As [`syr`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let mut a = [0.0; 3];
    /// spr(1.0, x, PackedMut::new(&mut a, Layout::ColMajor, Uplo::Lower, 2)?)?;
    /// assert_eq!(a, [1.0, 2.0, 4.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("sspr", "dspr"))]
    fn spr(alpha: T, x: VecRef<T>, a: PackedMut<T>)
        as Spr = update::symmetric[false, a.as_ref().uplo(), alpha, x, None, a.into()];
    /// Computes `A = alpha x xᴴ + A` in the triangle `uplo`, and leaves its diagonal real.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut a = [c64::ZERO; 4];
    /// her(Uplo::Lower, 1.0, x, MatMut::row_major(&mut a, 2, 2)?)?;
    /// assert_eq!(a, [c64::ONE, c64::ZERO, c64::I, c64::ONE]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("cher", "zher"))]
    fn her(uplo: Uplo, alpha: T::Real, x: VecRef<T>, a: MatMut<T>)
        as Her = update::symmetric[true, uplo, T::from_real(alpha), x, None, a.into()];
    /// As [`her`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut a = [c64::ZERO; 3];
    /// hpr(1.0, x, PackedMut::new(&mut a, Layout::ColMajor, Uplo::Lower, 2)?)?;
    /// assert_eq!(a, [c64::ONE, c64::I, c64::ONE]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("chpr", "zhpr"))]
    fn hpr(alpha: T::Real, x: VecRef<T>, a: PackedMut<T>)
        as Hpr = update::symmetric[true, a.as_ref().uplo(), T::from_real(alpha), x, None, a.into()];
    /// Computes `A = alpha x yᵀ + alpha y xᵀ + A` in the triangle `uplo`.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let y = VecRef::new(&[3.0, 4.0]);
    /// let mut a = [0.0; 4];
    /// syr2(Uplo::Lower, 1.0, x, y, MatMut::row_major(&mut a, 2, 2)?)?;
    /// assert_eq!(a, [6.0, 0.0, 10.0, 16.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("ssyr2", "dsyr2"))]
    fn syr2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Syr2 = update::symmetric[false, uplo, alpha, x, Some(y), a.into()];
    /// As [`syr2`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[1.0, 2.0]);
    /// let y = VecRef::new(&[3.0, 4.0]);
    /// let mut a = [0.0; 3];
    /// spr2(1.0, x, y, PackedMut::new(&mut a, Layout::ColMajor, Uplo::Lower, 2)?)?;
    /// assert_eq!(a, [6.0, 10.0, 16.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("sspr2", "dspr2"))]
    fn spr2(alpha: T, x: VecRef<T>, y: VecRef<T>, a: PackedMut<T>)
        as Spr2 = update::symmetric[false, a.as_ref().uplo(), alpha, x, Some(y), a.into()];
    /// Computes `A = alpha x yᴴ + conj(alpha) y xᴴ + A` in the triangle `uplo`, and leaves its
    /// diagonal real.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut a = [c64::ZERO; 4];
    /// her2(Uplo::Lower, c64::new(0.5, 0.0), x, x, MatMut::row_major(&mut a, 2, 2)?)?;
    /// assert_eq!(a, [c64::ONE, c64::ZERO, c64::I, c64::ONE]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("cher2", "zher2"))]
    fn her2(uplo: Uplo, alpha: T, x: VecRef<T>, y: VecRef<T>, a: MatMut<T>)
        as Her2 = update::symmetric[true, uplo, alpha, x, Some(y), a.into()];
    /// As [`her2`], for a packed matrix.
    ///
    /// ```
    /// # use ferroblas_host::*;
    /// let x = VecRef::new(&[c64::ONE, c64::I]);
    /// let mut a = [c64::ZERO; 3];
    /// hpr2(c64::new(0.5, 0.0), x, x, PackedMut::new(&mut a, Layout::ColMajor, Uplo::Lower, 2)?)?;
    /// assert_eq!(a, [c64::ONE, c64::I, c64::ONE]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias("chpr2", "zhpr2"))]
    fn hpr2(alpha: T, x: VecRef<T>, y: VecRef<T>, a: PackedMut<T>)
        as Hpr2 = update::symmetric[true, a.as_ref().uplo(), alpha, x, Some(y), a.into()];
}
