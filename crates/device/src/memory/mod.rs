//! Buffers, and views of them.

mod allocation;
mod buffer;
mod operand;
mod overlap;
mod untyped;
mod view;

pub use allocation::Allocation;
pub use buffer::{Buffer, MaybeIndex, Pinned, Plain, Slice, SliceMut};
pub use operand::{Batch, Operand};
pub use overlap::overlap;
pub use untyped::Untyped;
pub use view::{BatchMut, BatchRef, MatMut, MatRef, VecMut, VecRef};
