//! One allocation of a driver, without a type.

use crate::backend::{Context, Handle, Memory};
use crate::timeline::Uses;
use ferroblas_types::{Fault, Result};
use std::sync::{Arc, Mutex};

/// A value that is only kept, and then dropped.
pub type Owner = Mutex<Box<dyn Send>>;

/// An allocation, which lasts until its owner and all the commands that use it are done with it.
pub struct Allocation {
    pub(crate) context: Arc<Context>,
    pub(crate) memory: Memory,
    pub(crate) bytes: usize,
    /// Other code owns it, and another allocation may be the same memory.
    pub(crate) is_foreign: bool,
    pub(crate) uses: Uses,
    /// What keeps foreign memory alive.
    _owner: Option<Owner>,
}

impl Allocation {
    /// Room for `len` items of `size` bytes, in whole words, with any contents.
    pub(crate) fn new(
        context: &Arc<Context>,
        len: usize,
        size: usize,
        is_pinned: bool,
    ) -> Result<Arc<Self>> {
        let bytes = len.checked_mul(size).filter(|&bytes| bytes <= isize::MAX as usize / 2);
        let too_large = || context.error(Fault::OutOfMemory, "no memory is that large");
        let bytes = bytes.ok_or_else(too_large)?.max(1).next_multiple_of(4);
        let memory = context.call(|driver| driver.allocate(bytes, is_pinned))?;
        let context = context.clone();
        Ok(Arc::new(Self {
            context,
            memory,
            bytes,
            is_foreign: false,
            uses: Uses::default(),
            _owner: None,
        }))
    }

    /// Wraps memory that other code owns.
    pub(crate) fn foreign(
        context: &Arc<Context>,
        address: u64,
        bytes: usize,
        owner: Owner,
    ) -> Arc<Self> {
        let none = Handle(std::ptr::null_mut());
        let memory = Memory { address, host: none, handle: none };
        let context = context.clone();
        Arc::new(Self {
            context,
            memory,
            bytes,
            is_foreign: true,
            uses: Uses::default(),
            _owner: Some(owner),
        })
    }

    /// The byte offset of `address` in it, if it has that address.
    pub(crate) fn offset_of(&self, address: u64) -> Option<usize> {
        let offset = address.checked_sub(self.memory.address)? as usize;
        (offset < self.bytes).then_some(offset)
    }

    /// Waits until the host may read it, or with `writes` write it too.
    pub(crate) fn wait_to_use(&self, writes: bool) -> Result {
        self.uses.wait(writes)?;
        // A queue that was dropped on a lost device has left its results unwritten.
        self.context.call(|_| Ok(()))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if !self.is_foreign {
            // SAFETY: a queue holds an allocation until its commands on it have run.
            unsafe { self.context.driver().free(&self.memory) };
        }
    }
}
