//! Compares results on the device, for the stress test.

use crate::catalog::{Family, THREADS, params::DifferParams};
use crate::memory::{Buffer, Slice, Untyped};
use crate::queue::{Argument, Queue};
use ferroblas_types::{Element, ElementType, Result};

/// Sets the first number of `mark` to one if two buffers differ in any bit, and else leaves it.
///
/// # Errors
/// As for any routine.
///
/// # Panics
/// Unless the buffers are our own and have one length, in whole words of 8 bytes, and there is a
/// mark.
pub fn mark_if_different<T: Element>(
    queue: &Queue,
    a: &Buffer<T>,
    b: &Buffer<T>,
    mark: &mut Buffer<f32>,
) -> Result {
    let bytes = a.len() * size_of::<T>();
    assert!(a.len() == b.len() && bytes.is_multiple_of(8) && !mark.is_empty());
    let [a, b] = [a, b].map(|buffer| Untyped::from(Slice::from(buffer)));
    let mark = Untyped::from(Slice::from(&*mark));
    assert!(!a.allocation.is_foreign && !b.allocation.is_foreign);
    let params = DifferParams {
        a: a.operand.address,
        b: b.operand.address,
        mark: mark.operand.address,
        word_count: bytes / 8,
    };
    let arguments =
        [Argument::input("a", a), Argument::input("b", b), Argument::output("mark", mark)];
    queue.run("differ", &arguments, Vec::new, |planner| {
        let kernel = planner.kernel(Family::Differ, ElementType::F32);
        planner.launch(kernel, params.word_count.div_ceil(THREADS * kernel.items()), &params);
    })
}
