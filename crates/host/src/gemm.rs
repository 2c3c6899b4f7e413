//! The general matrix product.

use crate::{machine::Machine, scratch, threads, threads::Pool};
use ferroblas_kernel::internal::{Plan, Product, Strided};
use ferroblas_types::{MatMut, MatRef, Result, Scalar, internal::check};

/// Computes `C = alpha A B + beta C`.
///
/// Pass `a.t()`, `a.conj()` or `a.adjoint()` to transpose or conjugate a factor. If `beta` is zero
/// `c` is not read, and if `alpha` is zero `a` and `b` are not. A product of 64 cubed or less
/// allocates nothing.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the three shapes do not fit.
#[inline(always)]
pub fn gemm<T: Scalar>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) -> Result {
    check::product("gemm", ("a", a.shape()), ("b", b.shape()), ("c", c.shape()))?;
    if alpha == T::ZERO || a.shape().is_empty() || b.cols() == 0 {
        scale(beta, c);
        return Ok(());
    }
    let (machine, product) = (Machine::get(), Product::new(alpha, a, b, beta, c));
    // SAFETY: the views borrow their entries, their shapes fit, and no size is zero.
    unsafe {
        if product.is_small() && machine.takes_shortcuts() {
            product.run_on_stack(machine.kernels());
        } else {
            run_planned(machine, &product);
        }
    }
    Ok(())
}

/// # Safety
/// The product is valid.
#[inline(never)]
unsafe fn run_planned<T: Scalar>(machine: Machine, product: &Product<T>) {
    let kernels = machine.kernels();
    let plan = Plan::new(product, kernels, &machine.tuning(), threads());
    // SAFETY: the caller's promise, and the scratch is as long as the plan asks.
    unsafe {
        scratch::with(plan.scratch_len(), |scratch| product.run(kernels, &plan, scratch, &Pool))
            .unwrap_or_else(|| product.run_on_stack(kernels));
    }
}

/// `C = beta C`, without reading `c` if `beta` is zero.
#[inline(never)]
fn scale<T: Scalar>(beta: T, c: MatMut<T>) {
    if beta == T::ONE || c.shape().is_empty() {
        return;
    }
    let c = if c.row_stride().unsigned_abs() > c.col_stride().unsigned_abs() { c.t() } else { c };
    let (shape, c) = (c.shape(), Strided::from(c));
    for col in 0..shape.cols {
        for row in 0..shape.rows {
            let entry = c.at(row, col);
            // SAFETY: an entry of the view.
            unsafe { *entry = if beta == T::ZERO { T::ZERO } else { beta * *entry } };
        }
    }
}
