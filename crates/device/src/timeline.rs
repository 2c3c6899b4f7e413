//! What makes a queue memory-safe, even if a buffer is dropped early or a destructor never runs.
//!
//! A queue numbers its operations. Each allocation remembers the last ones that used it, so another
//! queue or the host knows what to wait for. A queue holds the allocations until a marker after
//! their use has been reached. A queue's lock is taken before an allocation's, and never while
//! another queue's is held.

use crate::backend::{Context, Handle};
use crate::lock::lock;
use ferroblas_counters::{Call, internal::shares};
use ferroblas_types::Result;
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::{collections::VecDeque, mem, ops::Range, time::Duration};

/// When a queue holds this many resources since its last checkpoint, it makes one, so that they can
/// be released.
const MAX_UNMARKED: usize = 256;

/// An event on a stream.
pub struct Marker {
    pub context: Arc<Context>,
    handle: Handle,
}

impl Marker {
    pub fn is_reached(&self, waits: bool) -> Result<bool> {
        // SAFETY: the marker is alive, and was flushed when its checkpoint was made.
        self.context.call(|driver| unsafe { driver.is_reached(self.handle, waits) })
    }

    /// # Safety
    /// Both are timed markers of one device that have been reached.
    pub unsafe fn since(&self, earlier: &Self) -> Result<Duration> {
        // SAFETY: both markers are alive, timed and reached, and belong to this driver.
        let seconds =
            self.context.call(|driver| unsafe { driver.seconds(earlier.handle, self.handle) })?;
        Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default())
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        // SAFETY: every stream that needs it holds it.
        unsafe { self.context.driver().destroy_marker(self.handle) };
    }
}

/// A marker that follows a queue's first `operations` operations.
#[derive(Clone)]
pub struct Checkpoint {
    pub operations: u64,
    pub marker: Arc<Marker>,
}

/// Calls that are being timed, between two markers.
pub struct Timing {
    pub calls: Vec<Call>,
    pub start: Arc<Marker>,
    pub end: Arc<Marker>,
}

/// What is released, or counted, when a checkpoint is reached.
#[derive(Default)]
struct Pending {
    held: Vec<Arc<dyn Send + Sync>>,
    /// Handles that are bound to the stream, and so must be released before it is destroyed.
    bound: Vec<Arc<dyn Send + Sync>>,
    timings: Vec<Timing>,
}

pub struct State {
    pub context: Arc<Context>,
    pub stream: Handle,
    owns_stream: bool,
    /// The operations that have been queued, and those that are known to have run.
    operations: u64,
    finished: u64,
    checkpoints: VecDeque<(Checkpoint, Pending)>,
    unmarked: Pending,
    /// Once another queue has depended on this one, each operation gets a checkpoint, so that a
    /// wait for it is not also a wait for later ones.
    is_watched: bool,
    /// The operations of other queues that this one already follows.
    followed: Vec<(Weak<Timeline>, u64)>,
}

pub struct Timeline(Mutex<State>);

impl Drop for State {
    fn drop(&mut self) {
        // Anything is still pending only if the device was lost.
        self.unmarked.bound.clear();
        self.checkpoints.iter_mut().for_each(|(_, pending)| pending.bound.clear());
        if self.owns_stream {
            // SAFETY: its queue has waited for it, or the device is lost.
            unsafe { self.context.driver().destroy_stream(self.stream) };
        }
    }
}

impl State {
    /// Keeps a resource alive until the commands so far have run.
    pub fn keep(&mut self, resource: Arc<dyn Send + Sync>) {
        self.unmarked.held.push(resource);
    }

    /// The same for a handle that must not outlive the stream.
    pub fn keep_bound(&mut self, handle: Arc<dyn Send + Sync>) {
        self.unmarked.bound.push(handle);
    }

    pub fn time(&mut self, timing: Timing) {
        self.unmarked.timings.push(timing);
    }

    pub fn mark(&mut self, is_timed: bool) -> Result<Arc<Marker>> {
        // SAFETY: the stream is alive and locked.
        let handle = self.context.call(|driver| unsafe { driver.mark(self.stream, is_timed) })?;
        let marker = Arc::new(Marker { context: self.context.clone(), handle });
        self.keep(marker.clone());
        Ok(marker)
    }

    fn flush(&mut self, force: bool) -> Result {
        // SAFETY: the stream is alive and locked.
        self.context.call(|driver| unsafe { driver.flush(self.stream, force) })
    }

    /// Marks the end of the stream.
    pub fn checkpoint(&mut self, is_timed: bool) -> Result<Checkpoint> {
        let checkpoint = Checkpoint { operations: self.operations, marker: self.mark(is_timed)? };
        self.flush(true)?;
        self.checkpoints.push_back((checkpoint.clone(), mem::take(&mut self.unmarked)));
        Ok(checkpoint)
    }

    /// The first checkpoint after the first `operations` operations, unless they are known to have
    /// run.
    pub fn checkpoint_after(&mut self, operations: u64) -> Result<Option<Checkpoint>> {
        match self.checkpoints.iter().find(|it| it.0.operations >= operations) {
            _ if operations <= self.finished => Ok(None),
            Some((checkpoint, _)) => Ok(Some(checkpoint.clone())),
            None => self.checkpoint(false).map(Some),
        }
    }

    /// Releases the resources of the checkpoints that have been reached, and counts their calls.
    pub fn retire(&mut self) -> Result {
        while let Some((checkpoint, _)) = self.checkpoints.front()
            && checkpoint.marker.is_reached(false)?
            && let Some((checkpoint, pending)) = self.checkpoints.pop_front()
        {
            self.finished = checkpoint.operations;
            for Timing { calls, start, end } in &pending.timings {
                // SAFETY: they are timed, and lie before the checkpoint.
                let time = unsafe { end.since(start) }?;
                for (call, share) in shares(calls) {
                    ferroblas_counters::add(self.context.info.id, call, time.mul_f64(share));
                }
            }
        }
        Ok(())
    }

    /// Whether all its operations have run.
    pub fn poll(&mut self) -> Result<bool> {
        self.checkpoint_after(self.operations)?;
        self.retire().map(|()| self.finished == self.operations)
    }

    /// Holds later operations back until a checkpoint of `other` is reached.
    pub fn follow(&mut self, other: &Weak<Timeline>, checkpoint: &Checkpoint) -> Result {
        self.keep(checkpoint.marker.clone());
        let marker = checkpoint.marker.handle;
        // SAFETY: the stream is alive and locked, and the marker is kept and of the same device.
        self.context.call(|driver| unsafe { driver.wait_for_marker(self.stream, marker) })?;
        self.followed.retain(|it| it.0.strong_count() > 0 && !it.0.ptr_eq(other));
        self.followed.push((other.clone(), checkpoint.operations));
        Ok(())
    }

    /// Ends the commands of an operation.
    pub fn finish(&mut self) -> Result {
        if self.is_watched || self.unmarked.held.len() >= MAX_UNMARKED {
            self.checkpoint(false)?;
            return self.retire();
        }
        self.flush(false)
    }
}

/// A range of an allocation's addresses that an operation reads, or also writes.
#[derive(Clone)]
pub struct Access<'a> {
    /// The allocation's record of its uses.
    pub uses: &'a Uses,
    pub span: Range<u64>,
    pub writes: bool,
}

/// A range that a queue's first `operations` operations may still be reading, or writing.
struct Use {
    timeline: Weak<Timeline>,
    operations: u64,
    span: Range<u64>,
    writes: bool,
}

/// The queued uses of one allocation.
#[derive(Default)]
pub struct Uses(Mutex<Vec<Use>>);

impl Uses {
    /// The operations that must have run before `span` is read, or written. A queue that is gone
    /// has run all of its own.
    fn conflicts(&self, span: &Range<u64>, writes: bool) -> Vec<(Arc<Timeline>, u64)> {
        let conflicts = |it: &&Use| {
            (writes || it.writes) && it.span.start < span.end && span.start < it.span.end
        };
        let uses = lock(&self.0);
        uses.iter()
            .filter(conflicts)
            .filter_map(|it| Some((it.timeline.upgrade()?, it.operations)))
            .collect()
    }

    fn add(&self, timeline: &Arc<Timeline>, state: &State, Access { span, writes, .. }: &Access) {
        let mut uses = lock(&self.0);
        let mut span = span.clone();
        let timeline = Arc::downgrade(timeline);
        // A queue has at most one use for reads and one for writes, which grows to cover new ones.
        uses.retain(|it| {
            let is_alike = it.timeline.ptr_eq(&timeline) && it.writes == *writes;
            if is_alike && it.operations > state.finished {
                span = span.start.min(it.span.start)..span.end.max(it.span.end);
            }
            !is_alike && it.timeline.strong_count() > 0
        });
        uses.push(Use { timeline, operations: state.operations, span, writes: *writes });
    }

    /// Waits until the host may read the allocation, or with `writes` write it too.
    pub fn wait(&self, writes: bool) -> Result {
        for (timeline, operations) in self.conflicts(&(0..u64::MAX), writes) {
            let checkpoint = timeline.lock().checkpoint_after(operations)?;
            checkpoint.map_or(Ok(()), |checkpoint| timeline.wait(&checkpoint))?;
        }
        Ok(())
    }
}

impl Timeline {
    pub fn new(context: Arc<Context>, stream: Handle, owns_stream: bool) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            context,
            stream,
            owns_stream,
            operations: 0,
            finished: 0,
            checkpoints: VecDeque::new(),
            unmarked: Pending::default(),
            is_watched: false,
            followed: Vec::new(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    /// Waits for one of its checkpoints, without keeping other threads from the queue.
    pub fn wait(&self, checkpoint: &Checkpoint) -> Result {
        checkpoint.marker.is_reached(true)?;
        self.lock().retire()
    }

    /// Begins an operation, after those of other queues that it depends on. The caller must have
    /// the state [`keep`](State::keep) the allocations.
    pub fn begin(self: &Arc<Self>, accesses: &[Access]) -> Result<MutexGuard<'_, State>> {
        let conflicts = accesses.iter().flat_map(|it| it.uses.conflicts(&it.span, it.writes));
        for (other, operations) in conflicts.filter(|conflict| !Arc::ptr_eq(&conflict.0, self)) {
            let weak = Arc::downgrade(&other);
            if self.lock().followed.iter().any(|it| it.0.ptr_eq(&weak) && it.1 >= operations) {
                continue;
            }
            let mut theirs = other.lock();
            let Some(checkpoint) = theirs.checkpoint_after(operations)? else { continue };
            theirs.is_watched = true;
            drop(theirs);
            self.lock().follow(&weak, &checkpoint)?;
        }
        let mut state = self.lock();
        state.operations += 1;
        for access in accesses {
            access.uses.add(self, &state, access);
        }
        Ok(state)
    }
}
