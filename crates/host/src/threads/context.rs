//! What a task takes from the calling thread to a worker, and what it brings back.

use super::float_mode::{FloatMode, raise_flags, take_flags};
use ferroblas_counters::internal::{may_be_counting, nested};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The state of the thread that made a call.
pub struct CallerContext {
    mode: FloatMode,
    is_counting: bool,
    /// The floating-point exception flags that workers have raised.
    raised: AtomicU32,
}

impl CallerContext {
    pub fn capture() -> Self {
        let raised = AtomicU32::new(0);
        Self { mode: FloatMode::current(), is_counting: may_be_counting(), raised }
    }

    /// Runs a task on a worker, in the caller's floating-point mode, which the worker keeps. The
    /// worker's exception flags are cleared.
    pub fn run_on_worker(&self, task: impl FnOnce()) {
        self.mode.adopt();
        // A new thread has inherited its creator's flags.
        take_flags();
        // The routines that a task calls are part of a call that is counted already.
        if self.is_counting {
            nested(true, task)
        } else {
            task()
        }
        self.raised.fetch_or(take_flags(), Relaxed);
    }

    /// Raises the workers' exception flags on the caller, once all tasks have finished.
    pub fn finish(self) {
        raise_flags(self.raised.into_inner());
    }
}
