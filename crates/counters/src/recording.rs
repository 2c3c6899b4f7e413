//! Times a call on the host, from its entry to its return.

use crate::store::{self, Key, Tally};
use crate::{Batching, Call, DeviceId, ElementType, Routine, clock, is_counting, profile::Table};
use ferroblas_os::ThreadKey;
use std::cell::{Cell, RefCell};
use std::collections::TryReserveError;
use std::mem::{self, ManuallyDrop};

/// Where a thread is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    /// In a call, whose inner calls are not counted.
    Inside,
    /// In [`as_one_call`], whose inner calls are described but not counted.
    Gathering,
}

/// The call that a thread is in. It needs no destructor, so it outlasts other thread-local data.
struct Current {
    key: Key,
    start: u64,
    /// In place of `key`, the batches that a list of unequal problems falls into.
    groups: ManuallyDrop<Vec<Call>>,
    /// Where the thread was before.
    from: Place,
}

const IDLE: Current = Current {
    key: Key(DeviceId::Host, Call::new(Routine::Gemm, ElementType::F32, [0; 3])),
    start: 0,
    groups: ManuallyDrop::new(Vec::new()),
    from: Place::Outside,
};

thread_local! {
    static PLACE: Cell<Place> = const { Cell::new(Place::Outside) };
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

/// Whether a call made now should be recorded: counters are on, and it is not part of another.
#[inline(always)]
pub fn is_wanted() -> bool {
    #[cold]
    #[inline(never)]
    fn is_outermost() -> bool {
        if !is_counting() || !IN_TASK.get().is_null() {
            return false;
        } else if !store::enrol_thread() {
            store::lose(1);
            return false;
        }
        PLACE.get() != Place::Inside
    }
    store::may_be_counting() && is_outermost()
}

/// Runs `work`, whose calls are part of another call if `is_nested`, and else calls of their own.
pub fn nested<R>(is_nested: bool, work: impl FnOnce() -> R) -> R {
    /// A thread that waits in a call may run other work, which has calls of its own to remember.
    struct Restore(Place, Current);
    impl Drop for Restore {
        fn drop(&mut self) {
            PLACE.set(self.0);
            CURRENT.set(mem::replace(&mut self.1, IDLE));
        }
    }
    let mark = TaskMark::set(is_nested);
    if (is_nested && mark.is_some()) || !store::enrol_thread() {
        return work();
    }
    let place = if is_nested { Place::Inside } else { Place::Outside };
    let _outer = Restore(PLACE.replace(place), CURRENT.replace(IDLE));
    work()
}

/// Runs a Level 1 routine on one pair of entries after another, and counts that as one call on
/// vectors with this length and these increments.
pub fn as_one_call<R>(n: usize, increments: [isize; 2], calls: impl FnOnce() -> R) -> R {
    if n == 0 || !is_wanted() {
        return calls();
    }
    let start = clock::now();
    PLACE.set(Place::Gathering);
    let result = calls();
    CURRENT.with_borrow_mut(|current| {
        let call = &mut current.key.1;
        (call.n, [call.incx, call.incy]) = (n, increments);
        (current.start, current.from) = (start, Place::Outside);
    });
    finish(true);
    result
}

/// Counts a call when it is dropped. It is one flag, so that it stays in a register.
#[must_use]
pub struct Recording(bool);

impl Recording {
    /// Counts nothing.
    pub const NONE: Self = Self(false);

    /// Starts the clock, once [`is_wanted`] has said so.
    #[cold]
    #[inline(never)]
    pub fn start(call: &Call) -> Self {
        CURRENT.with_borrow_mut(|current| {
            current.from = PLACE.replace(Place::Inside);
            current.start = clock::now();
            current.key.1 = *call;
        });
        Self(true)
    }

    /// The same for a list of problems, which counts as a batch for each distinct one.
    #[cold]
    pub fn start_list(problems: &mut dyn Iterator<Item = Call>) -> Self {
        let groups = batches(problems);
        let Some(&first) = groups.first() else { return Self::NONE };
        CURRENT.with_borrow_mut(|current| *current.groups = groups);
        Self::start(&first)
    }

    /// Passes a routine's result on, and does not count a call that was refused.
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

#[cold]
#[inline(never)]
fn finish(counts: bool) {
    CURRENT.with_borrow_mut(|current| {
        let ticks = clock::now().saturating_sub(current.start);
        let tally = |ticks| Tally { calls: 1, ticks, ..Tally::default() };
        PLACE.set(current.from);
        if !current.groups.is_empty() {
            for (call, share) in shares(&mem::take(&mut *current.groups)) {
                store::count(&Key(DeviceId::Host, *call), tally((ticks as f64 * share) as u64));
            }
        } else if counts && current.from == Place::Outside {
            store::count(&current.key, tally(ticks));
        }
    });
}

/// The batches of equal problems in a list. There are none if memory runs out, and the call is then
/// lost.
pub fn batches(problems: impl Iterator<Item = Call>) -> Vec<Call> {
    try_batches(problems).inspect_err(|_| store::lose(1)).unwrap_or_default()
}

fn try_batches(problems: impl Iterator<Item = Call>) -> Result<Vec<Call>, TryReserveError> {
    let mut counts = Table::<Call, usize>::default();
    for mut problem in problems {
        let count = mem::replace(&mut problem.batch, 1);
        counts.try_reserve(1)?;
        *counts.entry(problem).or_default() += count;
    }
    let batch = |(mut call, count): (Call, usize)| {
        (call.batching, call.batch) = (Batching::List, count);
        call
    };
    let mut batches = Vec::new();
    batches.try_reserve_exact(counts.len())?;
    batches.extend(counts.into_iter().map(batch));
    Ok(batches)
}

/// A measure of a call's size, which is never zero.
pub fn work(call: &Call) -> f64 {
    let cost = call.cost();
    1.0 + cost.flops as f64 + cost.bytes as f64
}

/// Calls that ran together, each with the share of their time that its work earns it.
pub fn shares(calls: &[Call]) -> impl Iterator<Item = (&Call, f64)> {
    let total: f64 = calls.iter().map(work).sum();
    calls.iter().map(move |call| (call, work(call) / total))
}
