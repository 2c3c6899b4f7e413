//! The pinned buffers through which the host's ordinary memory gets to and from a device.

use crate::{backend::Context, memory::Allocation};
use ferroblas_types::Result;
use std::sync::Arc;

/// A buffer has at least this size, so that short copies of differing lengths can share it.
const MIN_BUFFER_BYTES: usize = 64 << 10;
/// The pieces that can be in flight at once.
const BUFFERS: usize = 4;

/// A ring of pinned buffers.
#[derive(Default)]
pub struct Staging {
    buffers: [Option<Arc<Allocation>>; BUFFERS],
    turn: usize,
}

impl Staging {
    /// Gives each of the next `count` buffers room for `bytes`. A copy does this before it queues
    /// its first piece, so that it has queued nothing if memory runs out.
    pub fn reserve(&mut self, context: &Arc<Context>, count: usize, bytes: usize) -> Result {
        for ahead in 1..=count.min(BUFFERS) {
            let slot = &mut self.buffers[(self.turn + ahead) % BUFFERS];
            if slot.as_ref().is_none_or(|buffer| buffer.bytes < bytes) {
                let bytes = bytes.max(MIN_BUFFER_BYTES).next_power_of_two();
                *slot = Some(Allocation::new(context, bytes, 1, true)?);
            }
        }
        Ok(())
    }

    /// The next buffer, with room for `bytes`, once the device is done with it.
    pub fn next(&mut self, context: &Arc<Context>, bytes: usize) -> Result<Arc<Allocation>> {
        self.reserve(context, 1, bytes)?;
        self.turn = (self.turn + 1) % BUFFERS;
        let buffer = self.buffers[self.turn].clone().expect("it has just been reserved");
        buffer.wait_to_use(true).map(|()| buffer)
    }
}
