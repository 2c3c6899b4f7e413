//! The checks that every operation's arguments get, whatever the routine.

use crate::backend::Context;
use crate::memory::{Operand, Untyped, overlap};
use crate::timeline::Access;
use ferroblas_types::internal::{aliased_error, other_device_error};
use ferroblas_types::{Fault, Result};
use std::sync::Arc;

/// Kernels count in signed 64 bits. Only a view with a stride of zero can be longer than this.
const MAX_SIZE: usize = 1 << 48;

/// A view that an operation uses, with the name of its parameter.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub name: &'static str,
    pub view: Untyped<'a>,
    pub is_written: bool,
}

impl<'a> Argument<'a> {
    pub fn input(name: &'static str, view: Untyped<'a>) -> Self {
        Self { name, view, is_written: false }
    }

    pub fn output(name: &'static str, view: Untyped<'a>) -> Self {
        Self { name, view, is_written: true }
    }
}

/// Checks the arguments of an operation on `context`, and returns the memory that each accesses.
pub fn check_arguments<'a>(
    context: &Arc<Context>,
    routine: &'static str,
    arguments: &[Argument<'a>],
) -> Result<Vec<Access<'a>>> {
    let mut accesses = Vec::with_capacity(arguments.len());
    for &Argument { name, view: Untyped { allocation, operand }, is_written } in arguments {
        check_same_device(routine, name, &allocation.context, context)?;
        let shape = operand.shape();
        if shape.rows.max(shape.cols) > MAX_SIZE && !shape.is_empty() {
            return Err(context.error(Fault::Unsupported, "a size is over 2^48"));
        }
        if operand.is_band()
            && shape.rows.max(shape.cols) > Operand::MAX_BAND_SIDE
            && !shape.is_empty()
        {
            return Err(
                context.error(Fault::Unsupported, "a band has 2^30 rows or columns, or more")
            );
        }
        accesses.push(Access { uses: &allocation.uses, span: operand.span(), writes: is_written });
    }
    if arguments.iter().any(|argument| argument.view.allocation.is_foreign) {
        check_disjoint(routine, arguments)?;
    }
    Ok(accesses)
}

/// Checks that no output overlaps an argument in another allocation. Within one allocation, the
/// borrow checker has seen to that.
fn check_disjoint(routine: &'static str, arguments: &[Argument]) -> Result {
    let spans = arguments.iter().map(|argument| (argument.view.operand.span(), argument));
    let mut by_address: Vec<_> = spans.filter(|(span, _)| !span.is_empty()).collect();
    by_address.sort_by_key(|(span, _)| span.start);
    for (index, (span, first)) in by_address.iter().enumerate() {
        let near = by_address[index + 1..].iter().take_while(|(later, _)| later.start < span.end);
        for (_, second) in near {
            if (first.is_written || second.is_written)
                && !Arc::ptr_eq(first.view.allocation, second.view.allocation)
                && overlap(&first.view.operand, &second.view.operand)
            {
                let (output, other) =
                    if first.is_written { (first, second) } else { (second, first) };
                return Err(aliased_error(routine, output.name, other.name));
            }
        }
    }
    Ok(())
}

pub fn check_same_device(
    routine: &'static str,
    name: &'static str,
    found: &Arc<Context>,
    expected: &Arc<Context>,
) -> Result {
    if Arc::ptr_eq(found, expected) {
        return Ok(());
    }
    // Two contexts have the same id only if the first was lost. The loss is then the better error.
    found.call(|_| Ok(()))?;
    Err(other_device_error(routine, name, [found.info.id, expected.info.id]))
}
