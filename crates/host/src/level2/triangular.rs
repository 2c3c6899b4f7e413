//! Products and solves with a triangular matrix and a vector.

use super::product::add_product;
use super::stored::{Stored, copy_vector, writing};
use super::unbuffered::apply_triangle;
use crate::{machine::Machine, scratch::Loan};
use ferroblas_kernel::internal::{StridedVec, Trsv};
use ferroblas_types::internal::check::{self, vector};
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecMut};

/// A larger triangle is solved in blocks of this order, so that the products between the blocks can
/// use threads.
const BLOCK: usize = 2048;

/// Returns the order.
fn check_shapes<T: Scalar>(routine: &'static str, a: &Stored<T>, x: usize) -> Result<usize> {
    check::square(routine, ("a", a.view_shape()))?;
    check::that(routine, a.shape.rows == x, ("a", a.shape), vector("x", x))?;
    Ok(x)
}

pub fn multiply<T: Scalar>(
    routine: &'static str,
    uplo: Uplo,
    diag: Diag,
    mut a: Stored<T>,
    x: VecMut<T>,
) -> Result {
    let machine = Machine::get();
    let n = check_shapes(routine, &a, x.len())?;
    if n == 0 {
        return Ok(());
    }
    a.keep(uplo, diag);
    let x = StridedVec::from(x);
    // SAFETY: `a` keeps only its stored triangle, and `x` and the loan have its order. `x` is
    // borrowed exclusively, and the kernels get contiguous vectors.
    unsafe {
        // With a copy to read from, this is a general product with fewer diagonals.
        let done = Loan::new::<T>(n).and_then(|loan| {
            let before = StridedVec::contiguous(loan.ptr());
            writing(n, x, true, |x| {
                let beta = if diag == Diag::Unit { T::ONE } else { T::ZERO };
                copy_vector(n, x, false, before);
                machine.vector_kernels().apply_beta(n, x, beta);
                add_product(machine, &a, 0..n, 0..n, T::ONE, before, x);
            })
        });
        if done.is_none() {
            apply_triangle(false, uplo, diag, a, x);
        }
    }
    Ok(())
}

pub fn solve<T: Scalar>(
    routine: &'static str,
    uplo: Uplo,
    diag: Diag,
    mut a: Stored<T>,
    x: VecMut<T>,
) -> Result {
    let machine = Machine::get();
    let n = check_shapes(routine, &a, x.len())?;
    let view_uplo = uplo;
    let uplo = a.keep(view_uplo, Diag::Unit);
    let forward = view_uplo == Uplo::Lower;
    let transposed = a.transposed;
    let size =
        if a.columns.diagonals.width() > machine.block(BLOCK) { machine.block(BLOCK) } else { n };
    let solve_in_blocks = |x: StridedVec<T>| {
        let mut left = 0..n;
        while !left.is_empty() {
            let len = size.min(left.len());
            let block =
                if forward { left.start..left.start + len } else { left.end - len..left.end };
            left = if forward { block.end..left.end } else { left.start..block.start };
            let beside = if uplo == Uplo::Lower { block.end..n } else { 0..block.start };
            let beside = a.columns.diagonals.rows_of_any(&block, &beside);
            // SAFETY: `block` is on the diagonal, and `beside` has stored rows of its columns. The
            // two ranges are disjoint, so the product reads and writes different entries of x.
            unsafe {
                let subtract =
                    || add_product(machine, &a, beside.clone(), block.clone(), -T::ONE, x, x);
                if transposed && !beside.is_empty() {
                    subtract();
                }
                let own =
                    Trsv { a: a.columns, uplo, diag, transposed, block: block.clone(), x: x.ptr };
                (machine.host_kernels().trsv)(&own);
                if !transposed && !beside.is_empty() {
                    subtract();
                }
            }
        }
    };
    let x = StridedVec::from(x);
    // SAFETY: `x` has the triangle's order, and is borrowed exclusively.
    unsafe {
        if writing(n, x, true, solve_in_blocks).is_none() {
            apply_triangle(true, view_uplo, diag, a, x);
        }
    }
    Ok(())
}
