//! A view with its element type erased, so that the code behind the routines is compiled once.

use super::allocation::Allocation;
use super::buffer::{Plain, Slice};
use super::operand::Operand;
use ferroblas_types::{ElementType, internal::Geometry};
use std::sync::Arc;

/// An operand for the planner, with the allocation that the queue must keep alive for it.
#[derive(Clone, Copy)]
pub struct Untyped<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) operand: Operand,
}

impl<'a> Untyped<'a> {
    /// A matrix at the start of an allocation, which has room for it.
    pub(crate) fn new(
        allocation: &'a Arc<Allocation>,
        element: ElementType,
        geometry: Geometry,
    ) -> Self {
        let mut operand = Operand::new(allocation.memory.address, element, geometry);
        operand.is_pinned = !allocation.memory.host.0.is_null();
        Self { allocation, operand }
    }

    /// Another view of the same allocation.
    pub(crate) fn map(self, change: impl FnOnce(Operand) -> Operand) -> Self {
        Self { operand: change(self.operand), ..self }
    }
}

impl<'a, T: Plain> From<Slice<'a, T>> for Untyped<'a> {
    fn from(slice: Slice<'a, T>) -> Self {
        let column = Geometry::column(slice.len);
        Self::new(slice.allocation, T::STAND_IN, column).map(|it| it.moved((slice.start, column)))
    }
}
