//! Queues and events, and the one path by which work gets onto a queue.

use super::check::{Argument, check_arguments, check_same_device};
use super::execute::{Executor, Resources};
use super::staging::Staging;
use crate::backend::{CustomLaunch, Device, Handle};
use crate::lock::lock;
use crate::memory::{Buffer, Pivot};
use crate::plan::Planner;
use crate::timeline::{Checkpoint, Timeline};
use ferroblas_counters::Call;
use ferroblas_types::Result;
use std::sync::{Arc, Mutex, Weak};
use std::{ffi::c_void, fmt, time::Duration};

/// Runs work on a device, in order and while the caller goes on.
///
/// A routine reports bad arguments when it is called, and has then queued nothing. A failure of the
/// device shows at a later call, at the latest at [`sync`](Self::sync). Work that uses memory which
/// another queue is writing, or writes what another is using, waits for that by itself. Dropping a
/// queue waits for it.
pub struct Queue {
    device: Device,
    // Locks are taken in this order. A vendor's handle, in `resources`, is dropped before the
    // stream.
    /// Buffers for the outcomes of solvers. One that nothing else refers to is free.
    pub(crate) outcomes: Mutex<Vec<Arc<Buffer<Pivot>>>>,
    pub(crate) staging: Mutex<Staging>,
    pub(crate) resources: Mutex<Resources>,
    pub(crate) timeline: Arc<Timeline>,
}

/// A point in a queue's work.
#[derive(Clone)]
pub struct Event {
    timeline: Weak<Timeline>,
    checkpoint: Checkpoint,
}

impl Queue {
    pub(crate) fn new(device: Device, stream: Handle, owns_stream: bool) -> Self {
        let timeline = Timeline::new(device.0.clone(), stream, owns_stream);
        let (outcomes, staging, resources) = Default::default();
        Self { device, timeline, outcomes, staging, resources }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its `CUstream` or `hipStream_t`, for other code to queue work on.
    ///
    /// # Errors
    /// [`Fault::Unsupported`](crate::Fault::Unsupported) on Vulkan.
    pub fn as_raw(&self) -> Result<*mut c_void> {
        self.device.check_interoperable().map(|()| self.timeline.lock().stream.0)
    }

    /// Waits until all its work has run.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if the device has failed.
    pub fn sync(&self) -> Result {
        let end = self.timeline.lock().checkpoint(false)?;
        self.timeline.wait(&end)
    }

    /// Whether all the work that was queued through it has run. It does not wait.
    ///
    /// # Errors
    /// As for [`sync`](Self::sync).
    pub fn poll(&self) -> Result<bool> {
        self.timeline.lock().poll()
    }

    /// The point after its work so far.
    ///
    /// # Errors
    /// As for [`sync`](Self::sync).
    pub fn event(&self) -> Result<Event> {
        let mut state = self.timeline.lock();
        state.retire()?;
        Ok(Event { timeline: Arc::downgrade(&self.timeline), checkpoint: state.checkpoint(true)? })
    }

    /// Holds its later work back until `event` is reached. The caller does not wait.
    ///
    /// # Errors
    /// [`Error::OtherDevice`](crate::Error::OtherDevice) if the event is another device's, and
    /// otherwise as for [`sync`](Self::sync).
    pub fn wait_for(&self, event: &Event) -> Result {
        check_same_device("wait_for", "event", &event.checkpoint.marker.context, &self.device.0)?;
        self.timeline.lock().follow(&event.timeline, &event.checkpoint)
    }

    /// Checks, plans and queues one operation. `calls` says what it counts as, and is asked only if
    /// counters are on. `build` may be called more than once.
    pub(crate) fn run(
        &self,
        routine: &'static str,
        arguments: &[Argument],
        calls: impl FnOnce() -> Vec<Call>,
        build: impl Fn(&mut Planner),
    ) -> Result {
        let context = &self.device.0;
        let accesses = check_arguments(context, routine, arguments)?;
        let calls = if ferroblas_counters::is_counting() { calls() } else { Vec::new() };
        let mut resources = lock(&self.resources);
        // All that can fail for want of memory happens here, before anything is queued.
        let prepared = resources.prepare(context, &self.timeline, &build)?;
        let mut state = self.timeline.begin(&accesses)?;
        Executor { state: &mut state, resources: &mut resources, arguments }.run(prepared, calls)
    }

    /// Checks and queues a program's own kernel, which was loaded on `owner`.
    ///
    /// # Safety
    /// The launch has the kernel's arguments, and `memory` has all that the kernel reads and
    /// writes.
    pub(crate) unsafe fn run_custom(
        &self,
        owner: &Device,
        memory: &[Argument],
        launch: &CustomLaunch,
    ) -> Result {
        let context = &self.device.0;
        check_same_device("launch", "kernel", &owner.0, context)?;
        let accesses = check_arguments(context, "launch", memory)?;
        if launch.blocks.contains(&0) {
            return Ok(());
        }
        let mut state = self.timeline.begin(&accesses)?;
        memory.iter().for_each(|argument| state.keep(argument.view.allocation.clone()));
        // SAFETY: the stream is locked, the function is this device's, and the memory is kept.
        context.call(|driver| unsafe { driver.launch_custom(state.stream, launch) })?;
        state.finish()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.sync().is_err() && !self.device.0.is_lost() {
            // Its work may still be running, so the memory that it uses must never be freed.
            std::mem::forget(self.timeline.clone());
        }
    }
}

impl Event {
    fn reach(&self, waits: bool) -> Result<bool> {
        let is_reached = self.checkpoint.marker.is_reached(waits)?;
        self.timeline.upgrade().map_or(Ok(()), |timeline| timeline.lock().retire())?;
        Ok(is_reached)
    }

    /// Whether it has been reached. This does not wait.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if the device has failed.
    pub fn poll(&self) -> Result<bool> {
        self.reach(false)
    }

    /// Waits until it is reached.
    ///
    /// # Errors
    /// As for [`poll`](Self::poll).
    pub fn sync(&self) -> Result {
        self.reach(true).map(drop)
    }

    /// Waits for both events, and gives the device's time from `earlier` to this one, or zero if
    /// that was in fact later.
    ///
    /// # Errors
    /// [`Error::OtherDevice`](crate::Error::OtherDevice) if they are of two devices, and otherwise
    /// as for [`poll`](Self::poll).
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        let start = &earlier.checkpoint.marker;
        let end = &self.checkpoint.marker;
        check_same_device("duration_since", "earlier", &start.context, &end.context)?;
        earlier.sync().and_then(|()| self.sync())?;
        // SAFETY: events are timed, and these have been reached.
        unsafe { end.since(start) }
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Queue of {:?}", self.device)
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event after {} operations", self.checkpoint.operations)
    }
}
