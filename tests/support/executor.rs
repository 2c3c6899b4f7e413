//! Where a property's calls run: on the host, or on a device's queue.

use crate::{Operand, Tested, quietly};
use ferroblas_host::{self as host, Diag, Side, Uplo};
use ferroblas_testkit::Matrix;
use ferroblas_testkit::check::{Mismatch, Verdict};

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
            ger(alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector(), a.view_mut());
            geru(alpha: T, x: &Self::Placed<T>, y: &Self::Placed<T>, a: &mut Self::Placed<T>)
                => (alpha, x.vector(), y.vector(), a.view_mut());
        }
    };
}

macro_rules! declare {
    ($($name:ident($($parameter:ident: $type:ty),+) => $arguments:tt;)+) => {$(
        /// Calls the routine of this name.
        #[allow(clippy::too_many_arguments, reason = "they are BLAS's")]
        fn $name<T: Tested>(&self, $($parameter: $type),+) -> Verdict;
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
    ($($name:ident($($parameter:ident: $type:ty),+) => $arguments:tt;)+) => {$(
        fn $name<T: Tested>(&self, $($parameter: $type),+) -> Verdict {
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
