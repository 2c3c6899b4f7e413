//! Queues and events, and the one path by which work gets onto a queue.

use crate::backend::Handle;
use crate::device::Context;
use crate::timeline::{Access, Checkpoint, Timeline, Timing};
use crate::{Device, launch::Launcher, operand::Operand, overlap::overlap, staging::Staging};
use ferroblas_counters::Call;
use ferroblas_types::internal::{aliased_error, other_device_error};
use ferroblas_types::{Fault, Result};
use std::sync::{Arc, Mutex, Weak};
use std::{ffi::c_void, fmt, time::Duration};

/// Kernels count in signed 64 bits. Only a view with a stride of zero can be longer than this.
const MAX_SIZE: usize = 1 << 48;

/// Runs work on a device, in order and while the caller goes on.
///
/// A routine reports bad arguments when it is called, and has then queued nothing. A failure of the
/// device shows at a later call, at the latest at [`sync`](Self::sync). Work that uses memory which
/// another queue is writing, or writes what another is using, waits for that by itself. Dropping a
/// queue waits for it.
pub struct Queue {
    device: Device,
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) staging: Mutex<Staging>,
}

/// A point in a queue's work.
#[derive(Clone)]
pub struct Event {
    timeline: Weak<Timeline>,
    checkpoint: Checkpoint,
}

/// An operand with its parameter's name, and whether it is written.
pub(crate) type Named<'a> = (&'static str, Operand<'a>, bool);

impl Queue {
    pub(crate) fn new(device: Device, stream: Handle, owns_stream: bool) -> Self {
        let timeline = Timeline::new(device.0.clone(), stream, owns_stream);
        Self { device, timeline, staging: Mutex::default() }
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its `CUstream` or `hipStream_t`, for other code to queue work on.
    ///
    /// # Errors
    /// [`Fault::Unsupported`] on Vulkan.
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
        check_same("wait_for", "event", &event.checkpoint.marker.context, &self.device.0)?;
        self.timeline.lock().follow(&event.timeline, &event.checkpoint)
    }

    /// Checks the operands, and queues one operation on them. `calls` are what it counts as, and
    /// are asked for only if counters are on.
    pub(crate) fn run(
        &self,
        routine: &'static str,
        operands: &[Named],
        calls: impl FnOnce() -> Vec<Call>,
        commands: impl FnOnce(&mut Launcher) -> Result,
    ) -> Result {
        let accesses = self.check(routine, operands)?;
        let calls = if ferroblas_counters::is_counting() { calls() } else { Vec::new() };
        let mut state = self.timeline.begin(&accesses)?;
        let mut launcher = Launcher::new(&mut state, !calls.is_empty());
        commands(&mut launcher)?;
        if !calls.is_empty() {
            let start = launcher.into_start()?;
            let end = state.mark(true)?;
            state.time(Timing(calls, [start, end]));
        }
        state.finish()
    }

    fn check<'a>(&self, routine: &'static str, operands: &[Named<'a>]) -> Result<Vec<Access<'a>>> {
        let mut accesses = Vec::with_capacity(operands.len());
        for &(name, operand, writes) in operands {
            check_same(routine, name, &operand.allocation.context, &self.device.0)?;
            let shape = operand.shape();
            if shape.rows.max(shape.cols) > MAX_SIZE && !shape.is_empty() {
                return Err(self.device.0.error(Fault::Unsupported, "a size is over 2^48"));
            }
            accesses.push(Access { allocation: operand.allocation, span: operand.span(), writes });
        }
        if accesses.iter().any(|access| access.allocation.is_foreign) {
            let mut sorted: Vec<_> =
                accesses.iter().zip(operands).filter(|it| !it.0.span.is_empty()).collect();
            sorted.sort_by_key(|it| it.0.span.start);
            for (index, &(first, a)) in sorted.iter().enumerate() {
                let near =
                    sorted[index + 1..].iter().take_while(|it| it.0.span.start < first.span.end);
                for &(second, b) in
                    near.filter(|it| !Arc::ptr_eq(it.0.allocation, first.allocation))
                {
                    if (first.writes || second.writes) && overlap(&a.1, &b.1) {
                        let (output, other) = if first.writes { (a, b) } else { (b, a) };
                        return Err(aliased_error(routine, output.0, other.0));
                    }
                }
            }
        }
        Ok(accesses)
    }
}

fn check_same(
    routine: &'static str,
    name: &'static str,
    found: &Arc<Context>,
    expected: &Arc<Context>,
) -> Result {
    if Arc::ptr_eq(found, expected) {
        return Ok(());
    }
    // One name stands for two devices only if the first was lost.
    found.call(|_| Ok(()))?;
    Err(other_device_error(routine, name, [found.info.id, expected.info.id]))
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.sync().is_err() && !self.device.0.is_lost() {
            // Its work may still be running, so what that uses must stay.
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
        let (start, end) = (&earlier.checkpoint.marker, &self.checkpoint.marker);
        check_same("duration_since", "earlier", &start.context, &end.context)?;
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
