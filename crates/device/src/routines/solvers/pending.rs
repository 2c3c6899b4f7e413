//! Outcomes that stay on the device until they are asked for.

use crate::lock::lock;
use crate::memory::{Buffer, Pivot, Slice, Untyped};
use crate::queue::Queue;
use ferroblas_types::{Breakdown, Outcome, Result};
use std::sync::Arc;

/// A queue keeps this many buffers for outcomes, because allocating one may wait for the device.
const MAX_KEPT: usize = 8;

/// Whether a queued solver could factor its matrix.
#[derive(Debug)]
#[must_use = "the matrix may be singular, which only `wait` tells"]
pub struct Pending<'q>(pub(super) PendingBatch<'q>);

/// The same for each problem of a batch.
#[derive(Debug)]
#[must_use = "a matrix may be singular, which only `wait` tells"]
pub struct PendingBatch<'q> {
    queue: &'q Queue,
    /// For each problem, zero or one more than the pivot that broke down.
    codes: Arc<Buffer<Pivot>>,
    count: usize,
    breakdown_at: BreakdownAt,
}

/// A routine's kind of breakdown.
pub(super) type BreakdownAt = fn(usize) -> Breakdown;

impl Pending<'_> {
    /// Waits for the work that is on the queue, and gives the outcome.
    ///
    /// # Errors
    /// [`Error::Device`](crate::Error::Device) if the device has failed.
    pub fn wait(self) -> Result<Outcome> {
        Ok(self.0.wait()?[0])
    }
}

impl<'q> PendingBatch<'q> {
    /// Room for `count` outcomes.
    pub(super) fn new(queue: &'q Queue, count: usize, breakdown_at: BreakdownAt) -> Result<Self> {
        let mut kept = lock(&queue.outcomes);
        let is_free = |codes: &Arc<Buffer<Pivot>>| Arc::strong_count(codes) == 1;
        if let Some(codes) = kept.iter().find(|codes| is_free(codes) && codes.len() >= count) {
            return Ok(Self { queue, codes: codes.clone(), count, breakdown_at });
        }
        // Those that are free are too small.
        kept.retain(|codes| !is_free(codes));
        let codes = Arc::new(queue.allocate(count.next_power_of_two())?);
        if kept.len() < MAX_KEPT {
            kept.push(codes.clone());
        }
        Ok(Self { queue, codes, count, breakdown_at })
    }

    pub(super) fn codes(&self) -> Untyped<'_> {
        Untyped::from(Slice::from(&*self.codes)).map(|all| all.part(0..self.count, 0..1))
    }

    /// Waits for the work that is on the queue, and gives the outcome of each problem.
    ///
    /// # Errors
    /// As for [`Queue::download`].
    pub fn wait(self) -> Result<Vec<Outcome>> {
        let outcome = |code: Pivot| match usize::from(code) {
            0 => Ok(()),
            code => Err((self.breakdown_at)(code - 1)),
        };
        let codes = self.queue.download(self.codes.slice(..self.count)?)?;
        Ok(codes.into_iter().map(outcome).collect())
    }
}
