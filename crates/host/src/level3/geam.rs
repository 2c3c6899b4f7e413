//! The routines that make one pass over a matrix: sums, transposes and scalings.

use crate::{machine::Machine, threads::for_parts};
use ferroblas_counters::{Routine, record};
use ferroblas_kernel::internal::{Axpby, Diagonals, Strided, StridedVec, pieces};
use ferroblas_types::internal::Geometry;
use ferroblas_types::{
    Diag, MatMut, MatRef, Result, Scalar, Shape, Side, Uplo, VecRef, internal::check,
};
use std::ops::Range;

/// The side of the blocks in which a matrix is transposed: a few fit L1 together.
const TRANSPOSED_BLOCK: usize = 32;
/// The entries in a block that is passed over twice, when nothing is transposed.
const BLOCK: usize = 1024;

/// Whether `c` is better taken transposed, so that its columns are the contiguous direction.
fn is_row_major<T: Scalar>(c: &MatMut<T>) -> bool {
    Geometry::new(c.rows(), c.cols(), c.row_stride(), c.col_stride()).is_row_major()
}

/// Runs `work` on blocks that cover a matrix, on threads if it is large.
pub(crate) fn in_blocks<T: Scalar>(
    shape: Shape,
    transposes: bool,
    work: impl Fn(Machine, Range<usize>, Range<usize>) + Sync,
) {
    if shape.is_empty() {
        return;
    }
    let machine = Machine::get();
    let threads = machine.threads_to_pass::<T>(shape.rows.saturating_mul(shape.cols));
    let height = machine.block(if transposes { TRANSPOSED_BLOCK } else { BLOCK }).min(shape.rows);
    let width = if transposes { TRANSPOSED_BLOCK } else { BLOCK / height };
    let cover = |rows: Range<usize>, cols: Range<usize>| {
        for cols in pieces(cols, width) {
            pieces(rows.clone(), height).for_each(|rows| work(machine, rows, cols.clone()));
        }
    };
    match shape.cols >= threads * width {
        true => {
            for_parts(threads, threads, 0..shape.cols, width, |cols| cover(0..shape.rows, cols))
        }
        false => {
            for_parts(threads, threads, 0..shape.rows, height, |rows| cover(rows, 0..shape.cols))
        }
    }
}

/// `C = beta C`, in one triangle or all over, without reading C if `beta` is zero.
#[inline(never)]
pub(crate) fn scale_matrix<T: Scalar>(beta: T, c: MatMut<T>, triangle: Option<Uplo>) {
    if beta == T::ONE {
        return;
    }
    let (c, triangle) =
        if is_row_major(&c) { (c.t(), triangle.map(Uplo::flip)) } else { (c, triangle) };
    let region =
        triangle.map_or(Diagonals::ALL, |uplo| Diagonals::ALL.triangle(uplo, Diag::NonUnit));
    let shape = c.shape();
    let c = Strided::from(c);
    in_blocks::<T>(shape, false, |machine, rows, cols| {
        for col in cols {
            let rows = region.rows(col, &rows);
            // SAFETY: these entries are in the mutable view, and no other task has this block.
            unsafe {
                machine.vector_kernels().apply_beta(rows.len(), c.col(col).skip(rows.start), beta)
            };
        }
    });
}

/// Sets a block of `c` to `alpha` times that of `a`, plus `beta` times itself.
///
/// # Safety
/// The block is within both, and is this task's alone in `c`.
unsafe fn axpby<T: Scalar>(
    machine: Machine,
    (rows, cols): (&Range<usize>, &Range<usize>),
    alpha: T,
    a: MatRef<T>,
    beta: T,
    c: Strided<T>,
) {
    let [x, y] = [a.into(), c].map(|matrix: Strided<T>| matrix.skip(rows.start, cols.start));
    let block = Axpby {
        alpha,
        conjugate: a.is_conjugated(),
        beta,
        ..Axpby::copy(rows.len(), cols.len(), x, y)
    };
    // SAFETY: the block lies within both matrices, and no other task writes it in `c`.
    unsafe { (machine.host_kernels().axpby)(&block) }
}

/// Computes `C = alpha A + beta B`. A matrix whose scalar is zero is not read, so
/// `geam(1, a.t(), 0, a.t(), c)` transposes.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut c = [0.0; 4];
/// geam(1.0, a, 1.0, a.t(), MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [2.0, 5.0, 5.0, 8.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the shapes differ.
#[doc(alias("sgeam", "dgeam", "cgeam", "zgeam", "transpose", "omatcopy", "add"))]
pub fn geam<T: Scalar>(alpha: T, a: MatRef<T>, beta: T, b: MatRef<T>, c: MatMut<T>) -> Result {
    check::geam("geam", a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Geam, alpha, a, beta, b, c);
    let (a, b, c) = if is_row_major(&c) { (a.t(), b.t(), c.t()) } else { (a, b, c) };
    let terms = [(alpha, a), (beta, b)].into_iter().filter(|(scalar, _)| *scalar != T::ZERO);
    if terms.clone().next().is_none() {
        scale_matrix(T::ZERO, c, None);
        return Ok(());
    }
    let transposes = terms.clone().any(|(_, matrix)| matrix.row_stride() != 1);
    let shape = c.shape();
    let c = Strided::from(c);
    in_blocks::<T>(shape, transposes, |machine, rows, cols| {
        for ((scalar, matrix), keep) in terms.clone().zip([T::ZERO, T::ONE]) {
            // SAFETY: the shapes are equal, and blocks are disjoint.
            unsafe { axpby(machine, (&rows, &cols), scalar, matrix, keep, c) };
        }
    });
    Ok(())
}

/// Computes `C = diag(x) A` or `C = A diag(x)`, with the diagonal matrix on `side`.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let x = VecRef::new(&[1.0, 2.0]);
/// let mut c = [0.0; 4];
/// dgmm(Side::Left, a, x, MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [1.0, 2.0, 6.0, 8.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the shapes do not fit.
#[doc(alias("sdgmm", "ddgmm", "cdgmm", "zdgmm"))]
pub fn dgmm<T: Scalar>(side: Side, a: MatRef<T>, x: VecRef<T>, c: MatMut<T>) -> Result {
    check::dgmm("dgmm", side, a.shape(), x.len(), c.shape())?;
    let _call = record!(Routine::Dgmm, side, a, x, c);
    let (side, a, c) = if is_row_major(&c) { (side.flip(), a.t(), c.t()) } else { (side, a, c) };
    let shape = c.shape();
    let c = Strided::from(c);
    let factors = StridedVec::from(x);
    in_blocks::<T>(shape, a.row_stride() != 1, |machine, rows, cols| {
        // SAFETY: the shapes fit, and blocks are disjoint.
        unsafe {
            axpby(machine, (&rows, &cols), T::ONE, a, T::ZERO, c);
            for col in cols {
                let n = rows.len();
                let line = c.col(col).skip(rows.start);
                match side {
                    Side::Left => (machine.host_kernels().multiply)(
                        n,
                        factors.skip(rows.start),
                        line,
                        x.is_conjugated(),
                    ),
                    Side::Right => {
                        (machine.vector_kernels().scale)(n, line, x.get(col).unwrap_or_default())
                    }
                }
            }
        }
    });
    Ok(())
}
