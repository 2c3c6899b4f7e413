//! Times a call on the host, from its entry to its return.

use crate::store::{self, Key, Tally};
use crate::{Batching, Call, DeviceId, ElementType, Routine};
use crate::{clock, profile::Table, startup::is_counting};
use ferroblas_os::ThreadKey;
use std::cell::{Cell, RefCell};
use std::collections::TryReserveError;
use std::mem::{self, ManuallyDrop};
use std::time::Duration;

/// Whether a thread is inside a BLAS call. Only the outermost call is counted.
#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    /// In no call, so the next one is counted.
    Outside,
    /// In a call, whose inner calls are not counted.
    Inside,
    /// In [`as_one_call`]. Each inner call leaves its description in `CURRENT`, but is not counted.
    Merging,
}

/// The call that a thread is in. It has no destructor, so it is still usable when the destructor of
/// another thread-local value makes a BLAS call.
struct Current {
    key: Key,
    /// The clock's ticks at entry.
    start: u64,
    /// For a list of problems, one batch for each distinct problem. They are counted instead of
    /// `key`.
    groups: ManuallyDrop<Vec<Call>>,
    /// The thread's nesting before the call.
    outer: Nesting,
}

const IDLE: Current = Current {
    key: Key(DeviceId::Host, Call::new(Routine::Gemm, ElementType::F32, [0; 3])),
    start: 0,
    groups: ManuallyDrop::new(Vec::new()),
    outer: Nesting::Outside,
};

thread_local! {
    static NESTING: Cell<Nesting> = const { Cell::new(Nesting::Outside) };
    static CURRENT: RefCell<Current> = const { RefCell::new(IDLE) };
}

/// Non-null while a thread runs a task of a call that is counted already. Unlike `thread_local!`,
/// a key needs no `malloc`, which would cost each of the pool's workers a 64 MiB arena.
static IN_TASK: ThreadKey = ThreadKey::new(None);

/// Sets [`IN_TASK`], and restores it when dropped.
struct TaskMark(*mut std::ffi::c_void);

impl TaskMark {
    /// `None` if the system is out of keys or of memory.
    fn set(is_in_task: bool) -> Option<Self> {
        let outer = IN_TASK.get();
        let value = if is_in_task { std::ptr::dangling_mut() } else { std::ptr::null_mut() };
        // SAFETY: the key has no destructor, so its value is never dereferenced.
        unsafe { IN_TASK.set(value) }.then(|| Self(outer))
    }
}

impl Drop for TaskMark {
    fn drop(&mut self) {
        // SAFETY: the key has no destructor, so its value is never dereferenced.
        unsafe { IN_TASK.set(self.0) };
    }
}

/// Counts a call that took `time`, if calls are being counted.
pub fn add(device: DeviceId, call: &Call, time: Duration) {
    if is_counting() {
        match store::enrol_thread() {
            true => store::count(&Key(device, *call), Tally { calls: 1, ticks: 0, time }),
            false => store::add_lost_calls(1),
        }
    }
}

/// Whether a call made now should be recorded: counters are on, and it is not part of another.
#[inline(always)]
pub fn is_wanted() -> bool {
    #[cold]
    #[inline(never)]
    fn is_outermost() -> bool {
        if !is_counting() || !IN_TASK.get().is_null() {
            return false;
        } else if !store::enrol_thread() {
            store::add_lost_calls(1);
            return false;
        }
        NESTING.get() != Nesting::Inside
    }
    store::may_be_counting() && is_outermost()
}

/// Runs `work`. If `is_nested`, its BLAS calls belong to an enclosing call and are not counted.
/// Otherwise each is counted, even if this thread is already inside a call.
pub fn nested<R>(is_nested: bool, work: impl FnOnce() -> R) -> R {
    /// Restores the enclosing call's state. A thread that waits inside a call may run unrelated
    /// tasks meanwhile, and their calls overwrite `CURRENT`.
    struct Restore(Nesting, Current);
    impl Drop for Restore {
        fn drop(&mut self) {
            NESTING.set(self.0);
            CURRENT.set(mem::replace(&mut self.1, IDLE));
        }
    }
    let mark = TaskMark::set(is_nested);
    if (is_nested && mark.is_some()) || !store::enrol_thread() {
        return work();
    }
    let nesting = if is_nested { Nesting::Inside } else { Nesting::Outside };
    let _outer = Restore(NESTING.replace(nesting), CURRENT.replace(IDLE));
    work()
}

/// Runs `calls`, which applies a Level 1 routine to one pair of entries at a time. Counts them all
/// as a single call on vectors of length `n`, with `increments` as `incx` and `incy`.
pub fn as_one_call<R>(n: usize, increments: [isize; 2], calls: impl FnOnce() -> R) -> R {
    if n == 0 || !is_wanted() {
        return calls();
    }
    let start = clock::now();
    NESTING.set(Nesting::Merging);
    let result = calls();
    CURRENT.with_borrow_mut(|current| {
        let call = &mut current.key.1;
        call.n = n;
        [call.incx, call.incy] = increments;
        current.start = start;
        current.outer = Nesting::Outside;
    });
    finish(true);
    result
}

/// Counts a call when it is dropped. It holds only a flag, so that it stays in a register; the
/// call's description is in `CURRENT`.
#[must_use]
pub struct Recording(bool);

impl Recording {
    /// Counts nothing.
    pub const NONE: Self = Self(false);

    /// Starts timing `call`. [`is_wanted`] must have returned true.
    #[cold]
    #[inline(never)]
    pub fn start(call: &Call) -> Self {
        CURRENT.with_borrow_mut(|current| {
            current.outer = NESTING.replace(Nesting::Inside);
            current.start = clock::now();
            current.key.1 = *call;
        });
        Self(true)
    }

    /// Like [`start`](Self::start), for a list of problems. Each distinct problem counts as a
    /// batch.
    #[cold]
    pub fn start_list(problems: &mut dyn Iterator<Item = Call>) -> Self {
        let groups = batches(problems);
        let Some(&first) = groups.first() else { return Self::NONE };
        CURRENT.with_borrow_mut(|current| *current.groups = groups);
        Self::start(&first)
    }

    /// Ends the recording and returns `result`. The call is counted only if `result` is `Ok`.
    #[inline(always)]
    pub fn unless_refused<T, E>(self, result: Result<T, E>) -> Result<T, E> {
        if ManuallyDrop::new(self).0 {
            finish(result.is_ok());
        }
        result
    }
}

impl Drop for Recording {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0 {
            finish(true);
        }
    }
}

/// Stops the clock, restores the thread's nesting, and counts the call in `CURRENT`.
#[cold]
#[inline(never)]
fn finish(succeeded: bool) {
    CURRENT.with_borrow_mut(|current| {
        let ticks = clock::now().saturating_sub(current.start);
        let tally = |ticks| Tally { calls: 1, ticks, ..Tally::default() };
        NESTING.set(current.outer);
        if !current.groups.is_empty() {
            for (call, share) in shares(&mem::take(&mut *current.groups)) {
                store::count(&Key(DeviceId::Host, *call), tally((ticks as f64 * share) as u64));
            }
        } else if succeeded && current.outer == Nesting::Outside {
            store::count(&current.key, tally(ticks));
        }
    });
}

/// Groups a list of problems into batches of equal ones. If memory runs out, it returns no batches
/// and notes the call as lost.
pub fn batches(problems: impl Iterator<Item = Call>) -> Vec<Call> {
    try_batches(problems).inspect_err(|_| store::add_lost_calls(1)).unwrap_or_default()
}

fn try_batches(problems: impl Iterator<Item = Call>) -> Result<Vec<Call>, TryReserveError> {
    let mut counts = Table::<Call, usize>::default();
    for mut problem in problems {
        let count = mem::replace(&mut problem.batch, 1);
        counts.try_reserve(1)?;
        *counts.entry(problem).or_default() += count;
    }
    let batch = |(mut call, count): (Call, usize)| {
        call.batching = Batching::List;
        call.batch = count;
        call
    };
    let mut batches = Vec::new();
    batches.try_reserve_exact(counts.len())?;
    batches.extend(counts.into_iter().map(batch));
    Ok(batches)
}

/// A measure of a call's size: its flops plus its bytes, plus one so that it is never zero.
pub fn work(call: &Call) -> f64 {
    let cost = call.cost();
    1.0 + cost.flops as f64 + cost.bytes as f64
}

/// Pairs each of `calls`, which were timed together, with its fraction of their total [`work`].
pub fn shares(calls: &[Call]) -> impl Iterator<Item = (&Call, f64)> {
    let total: f64 = calls.iter().map(work).sum();
    calls.iter().map(move |call| (call, work(call) / total))
}
