//! Gets a product its plan, its scratch and its threads.

use crate::threads::{Pool, for_parts};
use crate::{machine::Machine, scratch::Loan, threads, with_threads};
use ferroblas_kernel::internal::{GemmKernel, Partials, Plan, Product, SumType};
use ferroblas_types::Element;

/// Runs a small product on the stack, and any other by a plan, on this thread's scratch and the
/// pool.
///
/// # Safety
/// The product is valid, neither factor is prepacked, and the instruction set of `kernel` is
/// available.
#[inline(always)]
pub unsafe fn run<T: SumType, E: Element>(
    machine: Machine,
    kernel: &GemmKernel<T, E>,
    product: &Product<T, E>,
) {
    // SAFETY: both ways need a valid product without a prepacked factor, and a kernel that can run.
    unsafe {
        match product.is_small() && machine.has_real_blocks() {
            true => product.run_on_stack(kernel),
            false => run_large(machine, kernel, product),
        }
    }
}

/// # Safety
/// As for [`run`].
#[inline(never)]
unsafe fn run_large<T: SumType, E: Element>(
    machine: Machine,
    kernel: &GemmKernel<T, E>,
    product: &Product<T, E>,
) {
    let partials = product.partials(kernel, &machine.tuning());
    let loan = partials.and_then(|it| Loan::new::<T>(it.count * it.stride));
    // SAFETY: the product is valid, and the loan has room for all its partial products.
    unsafe {
        match partials.zip(loan.as_ref()) {
            Some((partials, loan)) => run_partials(machine, kernel, product, partials, loan.ptr()),
            None if product.is_light() && machine.has_real_blocks() => product.run_on_stack(kernel),
            None => run_planned(machine, kernel, product),
        }
    }
}

/// # Safety
/// As for [`run`]. `scratch` has room for the partial products, and is this call's alone.
#[inline(never)]
unsafe fn run_partials<T: SumType, E: Element>(
    machine: Machine,
    kernel: &GemmKernel<T, E>,
    product: &Product<T, E>,
    partials: Partials,
    scratch: *mut T,
) {
    let scratch = ferroblas_kernel::internal::StridedVec::contiguous(scratch);
    // SAFETY: each partial product is valid, and has a place of its own.
    let compute = |index| unsafe {
        run_planned(machine, kernel, &product.partial(partials, index, scratch.at(0)));
    };
    // A thread takes whole parts, unless the plan of one part keeps more threads busy.
    let count = partials.count;
    let one_part = product.partial(partials, 0, scratch.ptr);
    let threads_in_a_part = || Plan::new(&one_part, kernel, &machine.tuning(), threads()).threads();
    if count > 1 && count / count.div_ceil(threads()) >= threads_in_a_part() {
        let threads = threads().min(count);
        for_parts(threads, count, 0..count, 1, |parts| with_threads(1, || parts.for_each(compute)));
    } else {
        (0..count).for_each(compute);
    }
    let threads = machine.threads_to_pass::<T>(count * partials.stride);
    // SAFETY: all partial products have been computed, and no two tasks have the same columns.
    for_parts(threads, threads, 0..product.partial_cols(partials), 1, |cols| unsafe {
        product.add_partials(kernel, partials, scratch.at(0), cols);
    });
}

/// # Safety
/// As for [`run`].
#[inline(never)]
unsafe fn run_planned<T: SumType, E: Element>(
    machine: Machine,
    kernel: &GemmKernel<T, E>,
    product: &Product<T, E>,
) {
    let plan = Plan::new(product, kernel, &machine.tuning(), threads());
    match Loan::new::<T>(plan.scratch_len()) {
        // SAFETY: the plan is for this product and kernel, and the loan has the length it asks for.
        Some(scratch) => unsafe { product.run(kernel, &plan, scratch.ptr(), &Pool) },
        // SAFETY: the product is valid, and no factor is prepacked.
        None => unsafe { product.run_on_stack(kernel) },
    }
}
