//! Where a property's calls run: on the host, or on a device's queue.

use crate::{Operand, Tested, quietly};
use ferroblas_host::{self as host, Diag, Side, Uplo};
use ferroblas_testkit::Matrix;
use ferroblas_testkit::check::Mismatch;

/// What a routine returns, unless it was refused or broke a promise.
pub type Checked<R = ()> = Result<R, Mismatch>;

/// Calls the macro `$define` with each routine that the shared properties use: its parameters in
/// [`Executor`], and the arguments that the library's routine of that name then gets.
#[macro_export]
macro_rules! shared_routines {
    ($define:ident) => {
        $define! {
            gemm(alpha: T, a: &Self::Placed<T>, b: &Self::Placed<T>, beta: T, c: &mut Self::Placed<T>)
                => (alpha, a.view(), b.view(), beta, c.view_mut());
            gemmtr(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, b: &Self::Placed<T>, beta: T,
                c: &mut Self::Placed<T>
            ) => (uplo, alpha, a.view(), b.view(), beta, c.view_mut());
            symm(
                side: Side, uplo: Uplo, alpha: T, a: &Self::Placed<T>, b: &Self::Placed<T>, beta: T,
                c: &mut Self::Placed<T>
            ) => (side, uplo, alpha, a.view(), b.view(), beta, c.view_mut());
            hemm(
                side: Side, uplo: Uplo, alpha: T, a: &Self::Placed<T>, b: &Self::Placed<T>, beta: T,
                c: &mut Self::Placed<T>
            ) => (side, uplo, alpha, a.view(), b.view(), beta, c.view_mut());
            syrk(uplo: Uplo, alpha: T, a: &Self::Placed<T>, beta: T, c: &mut Self::Placed<T>)
                => (uplo, alpha, a.view(), beta, c.view_mut());
            herk(
                uplo: Uplo, alpha: T::Real, a: &Self::Placed<T>, beta: T::Real,
                c: &mut Self::Placed<T>
            ) => (uplo, alpha, a.view(), beta, c.view_mut());
            syr2k(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, b: &Self::Placed<T>, beta: T,
                c: &mut Self::Placed<T>
            ) => (uplo, alpha, a.view(), b.view(), beta, c.view_mut());
            her2k(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, b: &Self::Placed<T>, beta: T::Real,
                c: &mut Self::Placed<T>
            ) => (uplo, alpha, a.view(), b.view(), beta, c.view_mut());
            trmm(
                side: Side, uplo: Uplo, diag: Diag, alpha: T, a: &Self::Placed<T>,
                b: &mut Self::Placed<T>
            ) => (side, uplo, diag, alpha, a.view(), b.view_mut());
            trsm(
                side: Side, uplo: Uplo, diag: Diag, alpha: T, a: &Self::Placed<T>,
                b: &mut Self::Placed<T>
            ) => (side, uplo, diag, alpha, a.view(), b.view_mut());
            geam(alpha: T, a: &Self::Placed<T>, beta: T, b: &Self::Placed<T>, c: &mut Self::Placed<T>)
                => (alpha, a.view(), beta, b.view(), c.view_mut());
            dgmm(side: Side, a: &Self::Placed<T>, x: &Self::Placed<T>, c: &mut Self::Placed<T>)
                => (side, a.view(), x.vector(), c.view_mut());
            asum(x: &Self::Placed<T>) -> T::Real => (x.vector());
            nrm2(x: &Self::Placed<T>) -> T::Real => (x.vector());
            iamax(x: &Self::Placed<T>) -> Option<usize> => (x.vector());
            iamin(x: &Self::Placed<T>) -> Option<usize> => (x.vector());
            dot(x: &Self::Placed<T>, y: &Self::Placed<T>) -> T => (x.vector(), y.vector());
            dotu(x: &Self::Placed<T>, y: &Self::Placed<T>) -> T => (x.vector(), y.vector());
            axpy(alpha: T, x: &Self::Placed<T>, y: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector_mut());
            axpby(alpha: T, x: &Self::Placed<T>, beta: T, y: &mut Self::Placed<T>)
                => (alpha, x.vector(), beta, y.vector_mut());
            copy(x: &Self::Placed<T>, y: &mut Self::Placed<T>) => (x.vector(), y.vector_mut());
            scal(alpha: T, x: &mut Self::Placed<T>) => (alpha, x.vector_mut());
            scal_real(alpha: T::Real, x: &mut Self::Placed<T>) => (alpha, x.vector_mut());
            swap(x: &mut Self::Placed<T>, y: &mut Self::Placed<T>)
                => (x.vector_mut(), y.vector_mut());
            rot(x: &mut Self::Placed<T>, y: &mut Self::Placed<T>, c: T::Real, s: T)
                => (x.vector_mut(), y.vector_mut(), c, s);
            gemv(
                alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (alpha, a.view(), x.vector(), beta, y.vector_mut());
            gbmv(
                alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (alpha, a.band(), x.vector(), beta, y.vector_mut());
            symv(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (uplo, alpha, a.view(), x.vector(), beta, y.vector_mut());
            hemv(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (uplo, alpha, a.view(), x.vector(), beta, y.vector_mut());
            sbmv(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (uplo, alpha, a.band(), x.vector(), beta, y.vector_mut());
            hbmv(
                uplo: Uplo, alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (uplo, alpha, a.band(), x.vector(), beta, y.vector_mut());
            spmv(
                alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (alpha, a.packed(), x.vector(), beta, y.vector_mut());
            hpmv(
                alpha: T, a: &Self::Placed<T>, x: &Self::Placed<T>, beta: T,
                y: &mut Self::Placed<T>
            ) => (alpha, a.packed(), x.vector(), beta, y.vector_mut());
            trmv(uplo: Uplo, diag: Diag, a: &Self::Placed<T>, x: &mut Self::Placed<T>)
                => (uplo, diag, a.view(), x.vector_mut());
            trsv(uplo: Uplo, diag: Diag, a: &Self::Placed<T>, x: &mut Self::Placed<T>)
                => (uplo, diag, a.view(), x.vector_mut());
            tbmv(uplo: Uplo, diag: Diag, a: &Self::Placed<T>, x: &mut Self::Placed<T>)
                => (uplo, diag, a.band(), x.vector_mut());
            tbsv(uplo: Uplo, diag: Diag, a: &Self::Placed<T>, x: &mut Self::Placed<T>)
                => (uplo, diag, a.band(), x.vector_mut());
            tpmv(diag: Diag, a: &Self::Placed<T>, x: &mut Self::Placed<T>)
                => (diag, a.packed(), x.vector_mut());
            tpsv(diag: Diag, a: &Self::Placed<T>, x: &mut Self::Placed<T>)
                => (diag, a.packed(), x.vector_mut());
            syr(uplo: Uplo, alpha: T, x: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (uplo, alpha, x.vector(), a.view_mut());
            her(uplo: Uplo, alpha: T::Real, x: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (uplo, alpha, x.vector(), a.view_mut());
            syr2(
                uplo: Uplo, alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>,
                a: &mut Self::Placed<T>
            ) => (uplo, alpha, x.vector(), y.vector(), a.view_mut());
            her2(
                uplo: Uplo, alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>,
                a: &mut Self::Placed<T>
            ) => (uplo, alpha, x.vector(), y.vector(), a.view_mut());
            spr(alpha: T, x: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), a.packed_mut());
            hpr(alpha: T::Real, x: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), a.packed_mut());
            spr2(alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector(), a.packed_mut());
            hpr2(alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector(), a.packed_mut());
            ger(alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector(), a.view_mut());
            geru(alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector(), a.view_mut());
        }
    };
}

macro_rules! declare {
    ($($name:ident($($parameter:ident: $type:ty),+) $(-> $result:ty)? => $arguments:tt;)+) => {$(
        /// Calls the routine of this name.
        #[allow(clippy::too_many_arguments, reason = "they are BLAS's")]
        fn $name<T: Tested>(&self, $($parameter: $type),+) -> Checked$(<$result>)?;
    )+};
}

/// Runs routines on operands that it has placed in its memory.
pub trait Executor {
    /// An operand in that memory.
    type Placed<T: Tested>;

    /// Puts an operand there.
    fn place<T: Tested>(&self, operand: Operand<T>) -> Result<Self::Placed<T>, Mismatch>;

    /// What an output holds now, if nothing around it was written.
    fn read<T: Tested>(&self, placed: &mut Self::Placed<T>) -> Result<Matrix<T>, Mismatch>;

    shared_routines!(declare);
}

/// The host's routines, each of which must raise no floating-point exception.
pub struct Host;

macro_rules! call_host {
    ($($name:ident($($parameter:ident: $type:ty),+) $(-> $result:ty)? => $arguments:tt;)+) => {$(
        fn $name<T: Tested>(&self, $($parameter: $type),+) -> Checked$(<$result>)? {
            quietly(|| host::$name $arguments)
        }
    )+};
}

impl Executor for Host {
    type Placed<T: Tested> = Operand<T>;

    fn place<T: Tested>(&self, operand: Operand<T>) -> Result<Operand<T>, Mismatch> {
        Ok(operand)
    }

    fn read<T: Tested>(&self, placed: &mut Operand<T>) -> Result<Matrix<T>, Mismatch> {
        placed.read()
    }

    shared_routines!(call_host);
}
