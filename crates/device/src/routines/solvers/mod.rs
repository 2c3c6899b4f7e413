//! LU, Cholesky, QR and least squares, with the feature `solvers`.
//!
//! They are methods of a [`Queue`] and of its [batches](Batches), with the parameters that they
//! have in `ferroblas-solvers`. Pivots and taus are in the device's memory.
//!
//! ```no_run
//! use ferroblas_device::{Device, MatMut};
//!
//! let queue = Device::best()?.queue()?;
//! let (mut a, mut x) = (queue.upload(&[2.0, 1.0, 4.0, 4.0])?, queue.upload(&[4.0, 12.0])?);
//! let pending = queue.solve(MatMut::row_major(&mut a, 2, 2)?, MatMut::col_major(&mut x, 2, 1)?)?;
//! // The first `?` is for a device that has failed, and the second for a singular matrix.
//! pending.wait()??;
//! assert_eq!(queue.download(&x)?, [1.0f32, 2.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A solver returns once its work is queued, so it cannot stop at a breakdown. It returns a
//! [`Pending`] outcome instead. If that turns out to be a [`Breakdown`], the problem's solution or
//! inverse means nothing. Its factors are what they are on the host.
//!
//! Pivots are not checked either: one that is out of range swaps nothing.
//!
//! # Batches
//!
//! Pivots and taus are one slice for all problems, which is divided evenly among them. Each problem
//! uses the start of its share. The length of a share is the number of swaps in `laswp`, and in
//! `unmqr` and `ungqr` that of the reflectors, as far as the problem's shape allows.

#[macro_use]
mod define;

mod arguments;
mod pending;

pub use crate::memory::Pivot;
pub use ferroblas_types::{Breakdown, Direction, Outcome};
pub use pending::{Pending, PendingBatch};

use super::{batch::Batches, problem::Passed};
use crate::memory::{MatMut, Slice, SliceMut, Untyped};
use crate::queue::{Argument, Queue};
use arguments::{Array, Given, Solve, Used};
use ferroblas_types::internal::{check, determinant_of_factors};
use ferroblas_types::{Op, Result, Scalar};

solvers! {
    /// Solves `A X = B` for a square A. X replaces `b`, and factors replace `a`.
    fn solve(a: MatMut, b: MatMut) -> outcome: Singular as Gesv
    if system(a.shape(), b.shape())
    = |planner| planner.with_pivots(a, |planner, pivots| planner.gesv(a, pivots, b, outcome));

    /// As [`gels`](Self::gels) for A itself.
    fn least_squares(a: MatMut, b: MatMut) -> outcome: Singular as Gels
    if gels(a.shape(), b.shape())
    = |planner| planner.gels(Op::NoTrans, a, b, outcome);

    /// Factors a matrix of any shape as `P A = L U`, in place and in LAPACK's format, with pivots
    /// that count from zero. Without `pivots`, it swaps no rows.
    fn getrf(a: MatMut, pivots: NewPivots) -> outcome: Singular as Getrf
    = |planner| planner.getrf(a, pivots, outcome);

    /// Solves `op(A) X = B` with the factors from [`getrf`](Self::getrf), overwriting B with X.
    fn getrs(op: Op, a: MatRef, pivots: Pivots, b: MatMut) as Getrs
    if system(a.shape(), b.shape())
    = |planner| planner.getrs(op, a, pivots, b);

    /// Solves `A X = B` by [`getrf`](Self::getrf) and [`getrs`](Self::getrs).
    fn gesv(a: MatMut, pivots: NewPivots, b: MatMut) -> outcome: Singular as Gesv
    if system(a.shape(), b.shape())
    = |planner| planner.gesv(a, pivots, b, outcome);

    /// Overwrites the factors from [`getrf`](Self::getrf) with the inverse of their matrix.
    fn getri(a: MatMut, pivots: Pivots) -> outcome: Singular as Getri
    if square(("a", a.shape()))
    = |planner| planner.getri(a, pivots, outcome);

    /// Swaps row `i` with row `pivots[i]` for each `i`, in `direction`.
    fn laswp(a: MatMut, pivots: Swaps, direction: Direction) as Laswp
    if swap_count(a.shape(), pivots.rows())
    = |planner| planner.laswp(a, pivots, direction);

    /// Factors a Hermitian positive definite matrix as `L Lᴴ` or `Uᴴ U`, in its triangle `uplo`.
    /// After a breakdown, the rows and columns before that pivot are factored.
    fn potrf(uplo: Uplo, a: MatMut) -> outcome: NotPositiveDefinite as Potrf
    if square(("a", a.shape()))
    = |planner| planner.potrf(uplo, a, outcome);

    /// Solves `A X = B` with the factor from [`potrf`](Self::potrf), overwriting B with X.
    fn potrs(uplo: Uplo, a: MatRef, b: MatMut) as Potrs
    if system(a.shape(), b.shape())
    = |planner| planner.potrs(uplo, a, b);

    /// Solves `A X = B` by [`potrf`](Self::potrf) and [`potrs`](Self::potrs).
    fn posv(uplo: Uplo, a: MatMut, b: MatMut) -> outcome: NotPositiveDefinite as Posv
    if system(a.shape(), b.shape())
    = |planner| planner.posv(uplo, a, b, outcome);

    /// Overwrites the triangle `uplo` with its inverse.
    fn trtri(uplo: Uplo, diag: Diag, a: MatMut) -> outcome: Singular as Trtri
    if square(("a", a.shape()))
    = |planner| planner.trtri(uplo, diag, a, outcome);

    /// Factors a matrix of any shape as `Q R`, in place and in LAPACK's format: R is on and above
    /// the diagonal, and Q is the product of the reflectors below it.
    fn geqrf(a: MatMut, tau: NewTaus) as Geqrf
    = |planner| planner.geqrf(a, tau);

    /// Multiplies C by `op(Q)` from `side`, where Q is the product of the first reflectors from
    /// [`geqrf`](Self::geqrf), one for each entry of `tau`.
    #[doc(alias = "ormqr")]
    fn unmqr(side: Side, op: Op, a: MatRef, tau: Taus, c: MatMut) as Unmqr
    if unmqr(side, a.shape(), tau.rows(), c.shape())
    = |planner| planner.unmqr(side, op, a, tau, c);

    /// Overwrites A with the first columns of that Q.
    #[doc(alias = "orgqr")]
    fn ungqr(a: MatMut, tau: Taus) as Ungqr
    if ungqr(a.shape(), tau.rows())
    = |planner| planner.ungqr(a, tau);

    /// Solves `op(A) X = B` for an A of full rank. If `op(A)` is tall, X minimises the residual. If
    /// it is wide, X is the solution with the least norm.
    ///
    /// `b` has as many rows as the longer side of A. It holds B in its first rows, and gets X in
    /// its first rows. Factors replace A.
    fn gels(op: Op, a: MatMut, b: MatMut) -> outcome: Singular as Gels
    if gels(a.shape(), b.shape())
    = |planner| planner.gels(op, a, b, outcome);
}

impl Queue {
    /// Overwrites A with its inverse.
    ///
    /// # Errors
    /// [`Error::NotSquare`](crate::Error::NotSquare) if `a` is not square, and as for
    /// [`zeros`](Self::zeros) if there is no memory for the pivots.
    pub fn inverse<T: Scalar>(&self, mut a: MatMut<T>) -> Result<Pending<'_>> {
        check::square("inverse", ("a", a.shape()))?;
        let mut pivots = self.allocate(a.rows())?;
        // getri finds the same zero pivot.
        drop(self.getrf(a.as_mut(), Some((&mut pivots).into()))?);
        self.getri(a, Some((&pivots).into()))
    }

    /// The determinant of A, which is overwritten with its LU factors. This waits for the result.
    ///
    /// # Errors
    /// As for [`inverse`](Self::inverse) and [`download`](Self::download).
    pub fn determinant<T: Scalar>(&self, mut a: MatMut<T>) -> Result<T> {
        check::square("determinant", ("a", a.shape()))?;
        let (mut pivots, diagonal) = (self.allocate(a.rows())?, self.allocate::<T>(a.rows())?);
        // A zero pivot makes the product zero.
        drop(self.getrf(a.as_mut(), Some((&mut pivots).into()))?);
        let [factors, copy] = [Untyped::from(a), Slice::from(&diagonal).into()];
        let arguments = [Argument::input("a", factors), Argument::output("diagonal", copy)];
        self.run("determinant", &arguments, Vec::new, |planner| {
            planner.copy(factors.operand.diagonal(), copy.operand);
        })?;
        let pivots = self.download(&pivots)?.into_iter().map(usize::from);
        Ok(determinant_of_factors(self.download(&diagonal)?.into_iter().zip(pivots)))
    }
}
