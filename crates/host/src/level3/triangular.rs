//! Products and solves with a triangular matrix.
//!
//! The triangle is halved until it is small. What lies between the halves is a general product, so
//! almost all of the work runs at gemm's speed.

use super::{geam::scale_matrix, gemm};
use crate::machine::{Machine, caches};
use crate::threads::{for_parts, share_out};
use crate::{scratch::Loan, trmv, trsv};
use ferroblas_counters::{Routine, record};
use ferroblas_kernel::internal::{Axpby, Diagonals, StackBuffer, Strided, Triangle, share};
use ferroblas_types::internal::{Halves, check};
use ferroblas_types::{Diag, MatMut, MatRef, Result, Scalar, Side, Uplo};

/// Computes `B = alpha A B` or `B = alpha B A` for the triangle `uplo` of A, on `side`.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, f64::NAN, 3.0, 4.0], 2, 2)?; // The NaN is not read.
/// let mut b = [1.0, 2.0];
/// trmm(Side::Left, Uplo::Lower, Diag::NonUnit, 1.0, a, MatMut::col_major(&mut b, 2, 1)?)?;
/// assert_eq!(b, [1.0, 11.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare) if `a` is
/// not square or does not fit `b`.
#[doc(alias("strmm", "dtrmm", "ctrmm", "ztrmm"))]
pub fn trmm<T: Scalar>(
    side: Side,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: MatRef<T>,
    b: MatMut<T>,
) -> Result {
    check::sided("trmm", side, a.shape(), b.shape())?;
    let _call = record!(Routine::Trmm, side, uplo, diag, alpha, a, b);
    start(false, side, uplo, diag, alpha, a, b)
}

/// Solves `A X = alpha B` or `X A = alpha B` for the triangle `uplo` of A, on `side`, overwriting B
/// with X. A zero on the diagonal is no error: it gives infinity or NaN.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, f64::NAN, 3.0, 4.0], 2, 2)?; // The NaN is not read.
/// let mut b = [1.0, 11.0];
/// trsm(Side::Left, Uplo::Lower, Diag::NonUnit, 1.0, a, MatMut::col_major(&mut b, 2, 1)?)?;
/// assert_eq!(b, [1.0, 2.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`trmm`].
#[doc(alias("strsm", "dtrsm", "ctrsm", "ztrsm", "solve"))]
pub fn trsm<T: Scalar>(
    side: Side,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: MatRef<T>,
    b: MatMut<T>,
) -> Result {
    check::sided("trsm", side, a.shape(), b.shape())?;
    let _call = record!(Routine::Trsm, side, uplo, diag, alpha, a, b);
    start(true, side, uplo, diag, alpha, a, b)
}

fn start<T: Scalar>(
    solves: bool,
    side: Side,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: MatRef<T>,
    b: MatMut<T>,
) -> Result {
    if alpha == T::ZERO || b.shape().is_empty() {
        scale_matrix(T::ZERO, b, None);
        return Ok(());
    }
    // Transposing turns a left side into a right one.
    let (uplo, a, b) = if side == Side::Left { (uplo.flip(), a.t(), b.t()) } else { (uplo, a, b) };
    if b.rows() == 1 && alpha == T::ONE {
        // One right-hand side would leave the lanes idle.
        let with_vector = if solves { trsv } else { trmv };
        return with_vector(uplo.flip(), diag, a.t(), b.row(0)?);
    }
    let job = Job { machine: Machine::get(), solves, uplo, diag };
    match job.part_count::<T>(a.rows(), b.rows()) {
        1 => job.halve(alpha, a, b),
        parts => job.in_parts(parts, alpha, a, b),
    }
}

/// What stays the same throughout the recursion. The triangle is on the right.
struct Job {
    machine: Machine,
    solves: bool,
    uplo: Uplo,
    diag: Diag,
}

impl Job {
    /// The parts that the right-hand sides are cut into, each of which goes through the whole
    /// recursion alone. A part then stays in L2, and threads share the work without a barrier. The
    /// count follows from the shape, since the products between the halves round by their shape.
    fn part_count<T: Scalar>(&self, order: usize, right_hand_sides: usize) -> usize {
        /// Every part reads all of the triangle, which a larger one makes too dear.
        const MAX_ORDER: usize = 512;
        /// Fewer right-hand sides in a part would not repay reading it.
        const MIN_PART: usize = 96;
        if order <= self.machine.block(Triangle::<T>::MAX) || order > MAX_ORDER {
            return 1;
        }
        let bytes = (order * size_of::<T>()).saturating_mul(right_hand_sides);
        let for_l2 = bytes.div_ceil(caches().l2 / 2).max(2).next_power_of_two();
        let most = (right_hand_sides / self.machine.block(MIN_PART)).max(1);
        for_l2.min(1 << most.ilog2())
    }

    #[inline(never)]
    fn in_parts<T: Scalar>(&self, parts: usize, alpha: T, a: MatRef<T>, b: MatMut<T>) -> Result {
        let (rows, order) = (b.rows(), b.cols());
        let b = Strided::from(b);
        let unit = self.machine.block(64 / size_of::<T>());
        let multiplications = (order * order).saturating_mul(rows);
        share_out(parts, multiplications, |part| {
            let own = share(0..rows, unit, parts, part);
            // SAFETY: these are rows of the mutable view, which no other part has.
            let b =
                unsafe { MatMut::from_raw_parts(b.at(own.start, 0), own.len(), order, b.rs, b.cs) };
            self.halve(alpha, a, b).expect("the shapes have been checked");
        });
        Ok(())
    }

    fn halve<T: Scalar>(&self, alpha: T, a: MatRef<T>, b: MatMut<T>) -> Result {
        let n = a.rows();
        let leaf = self.machine.block(Triangle::<T>::MAX);
        if n <= leaf {
            self.leaf(alpha, a, b);
            return Ok(());
        }
        // `Halves` describes a triangle on the left, which is this one's transpose.
        let halves = Halves::new(self.uplo.flip(), n, leaf);
        let source_a = a.submatrix(halves.source.clone(), halves.source.clone())?;
        let sink_a = a.submatrix(halves.sink.clone(), halves.sink.clone())?;
        let rectangle = a.submatrix(halves.source.clone(), halves.sink.clone())?;
        let (left, right) = b.split_at_col(halves.source.start.max(halves.sink.start))?;
        let (mut source, mut sink) =
            if halves.source.start == 0 { (left, right) } else { (right, left) };
        if self.solves {
            self.halve(alpha, source_a, source.as_mut())?;
            between(-T::ONE, source.as_ref(), rectangle, alpha, sink.as_mut())?;
            self.halve(T::ONE, sink_a, sink)
        } else {
            self.halve(alpha, sink_a, sink.as_mut())?;
            between(alpha, source.as_ref(), rectangle, T::ONE, sink)?;
            self.halve(alpha, source_a, source)
        }
    }

    #[inline(never)]
    fn leaf<T: Scalar>(&self, alpha: T, a: MatRef<T>, b: MatMut<T>) {
        let &Self { machine, solves, uplo, diag } = self;
        let kernels = machine.host_kernels();
        let order = a.rows();
        let rows = b.rows();
        let b = Strided::from(b);
        let mut triangle =
            Triangle { order, entries: a.into(), conjugate: a.is_conjugated(), uplo, diag };
        // A triangle that is read many times is first made compact, so that it stays in L1.
        let spread = a.row_stride().unsigned_abs().max(a.col_stride().unsigned_abs())
            > 2 * StackBuffer::COLS;
        let compact =
            (spread && rows > 4 * StackBuffer::rows::<T>()).then(|| Loan::new::<T>(order * order));
        if let Some(Some(loan)) = &compact {
            let to = Strided::columns(loan.ptr(), order);
            let to = if triangle.entries.rs == 1 { to } else { to.t() };
            let diagonals = Diagonals::ALL.triangle(uplo, diag);
            let copy = Axpby { diagonals, ..Axpby::copy(order, order, triangle.entries, to) };
            // SAFETY: only the stored triangle is read, and the loan holds the whole square.
            unsafe { (kernels.axpby)(&copy.along_y()) };
            triangle.entries = to;
        }
        let operations =
            (rows / kernels.lanes + 1).saturating_mul(order * order) >> u8::from(!T::IS_COMPLEX);
        let threads = machine.threads_for(operations);
        // SAFETY: the triangle fits B and is small enough, and tasks have rows of their own.
        let apply = |rows| unsafe { triangle.apply(kernels, solves, alpha, b, rows) };
        for_parts(threads, threads, 0..rows, machine.block(StackBuffer::rows::<T>()), apply);
    }
}

/// gemm, out of line, to keep the recursion's frames small.
#[inline(never)]
fn between<T: Scalar>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) -> Result {
    gemm(alpha, a, b, beta, c)
}
