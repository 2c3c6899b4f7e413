//! Making queues.

use super::submit::Queue;
use crate::backend::{Device, Handle};
use ferroblas_types::Result;
use std::ffi::c_void;

impl Device {
    /// A new queue.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if the driver fails.
    pub fn queue(&self) -> Result<Queue> {
        Ok(Queue::new(self.clone(), self.0.call(|driver| driver.create_stream())?, true))
    }

    /// A queue on a `CUstream` or `hipStream_t` of the program's own, which it does not destroy.
    ///
    /// # Errors
    /// [`Fault::Unsupported`](crate::Fault::Unsupported) on Vulkan.
    ///
    /// # Safety
    /// The stream is this device's, on CUDA in its primary context, which CUDA's runtime uses. It
    /// outlives the queue, is not being captured into a graph, and is not a per-thread stream.
    pub unsafe fn adopt_stream(&self, stream: *mut c_void) -> Result<Queue> {
        self.check_interoperable()?;
        Ok(Queue::new(self.clone(), Handle(stream), false))
    }
}
