//! Compares results where they are, for the stress test.

use crate::catalog::{Family, THREADS};
use crate::{Buffer, Element, Queue, Slice, args::Args, operand::Operand};
use ferroblas_types::Result;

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
    let ([a, b], mark) =
        ([a, b].map(|it| Operand::from(Slice::from(it))), Operand::from(Slice::from(&*mark)));
    assert!(!a.allocation.is_foreign && !b.allocation.is_foreign);
    queue.run("differ", &[("a", a, false), ("b", b, false), ("mark", mark, true)], Vec::new, |on| {
        let (kernel, m) = (on.kernel(Family::Differ, mark.element), bytes / 8);
        on.launch(
            kernel,
            m.div_ceil(THREADS * kernel.items()),
            Args { m, ..Args::new(a, b, mark, 0) },
        )
    })
}
