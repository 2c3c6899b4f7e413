//! Times a call on the host, from its entry to its return.

use crate::profile::Table;
use crate::{Batching, Call, DeviceId, ElementType, Routine, add, is_counting, store};
use std::cell::{Cell, RefCell};
use std::{mem::ManuallyDrop, time::Instant};

/// The call that this thread is in. None of it needs a destructor, so it outlasts other
/// thread-local data.
struct Current {
    is_nested: Cell<bool>,
    /// Whether calls are described but not counted.
    is_withheld: Cell<bool>,
    start: Cell<Option<Instant>>,
    call: RefCell<Call>,
    /// In place of `call`, the batches that a list of unequal problems falls into.
    groups: RefCell<ManuallyDrop<Vec<Call>>>,
}

thread_local! {
    static CURRENT: Current = const {
        Current {
            is_nested: Cell::new(false),
            is_withheld: Cell::new(false),
            start: Cell::new(None),
            call: RefCell::new(Call::new(Routine::Gemm, ElementType::F32, [0; 3])),
            groups: RefCell::new(ManuallyDrop::new(Vec::new())),
        }
    };
}

/// Whether a call made now should be recorded: counters are on, and it is not part of another.
#[inline(always)]
pub fn is_wanted() -> bool {
    #[cold]
    #[inline(never)]
    fn is_outermost() -> bool {
        is_counting() && !CURRENT.with(|current| current.is_nested.get())
    }
    store::may_be_counting() && is_outermost()
}

/// Runs `work`, whose calls are part of another call if `is_nested`, and else calls of their own.
pub fn nested<R>(is_nested: bool, work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.with(|current| current.is_nested.set(self.0));
        }
    }
    // A thread that waits in a call may run other work, which has calls of its own to remember.
    let outer = CURRENT.with(|now| (now.start.get(), *now.call.borrow(), now.groups.take()));
    let _restore = Restore(CURRENT.with(|current| current.is_nested.replace(is_nested)));
    let result = work();
    CURRENT.with(|now| {
        now.start.set(outer.0);
        (*now.call.borrow_mut(), *now.groups.borrow_mut()) = (outer.1, outer.2);
    });
    result
}

/// Runs a Level 1 routine on one pair of entries after another, and counts that as one call on
/// vectors with this length and these increments.
pub fn as_one_call<R>(n: usize, increments: [isize; 2], calls: impl FnOnce() -> R) -> R {
    if n == 0 || !is_wanted() {
        return calls();
    }
    let start = Instant::now();
    CURRENT.with(|current| current.is_withheld.set(true));
    let result = calls();
    let mut call = CURRENT.with(|current| {
        current.is_withheld.set(false);
        *current.call.borrow()
    });
    (call.n, [call.incx, call.incy]) = (n, increments);
    add(DeviceId::Host, &call, start.elapsed());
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
        CURRENT.with(|current| {
            *current.call.borrow_mut() = *call;
            current.is_nested.set(true);
            current.start.set(Some(Instant::now()));
        });
        Self(true)
    }

    /// The same for a list of problems, which counts as a batch for each distinct one.
    #[cold]
    pub fn start_list(problems: impl Iterator<Item = Call>) -> Self {
        let groups = batches(problems);
        let Some(&first) = groups.first() else { return Self::NONE };
        CURRENT.with(|current| **current.groups.borrow_mut() = groups);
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
    CURRENT.with(|current| {
        let time = current.start.get().map(|start| start.elapsed()).unwrap_or_default();
        current.is_nested.set(false);
        match ManuallyDrop::into_inner(current.groups.take()) {
            _ if !counts || current.is_withheld.get() => {}
            groups if groups.is_empty() => add(DeviceId::Host, &current.call.borrow(), time),
            groups => add_shared(DeviceId::Host, &groups, time),
        }
    });
}

/// The batches of equal problems in a list.
pub fn batches(problems: impl Iterator<Item = Call>) -> Vec<Call> {
    let mut counts = Table::<Call, usize>::default();
    for mut problem in problems {
        let count = std::mem::replace(&mut problem.batch, 1);
        *counts.entry(problem).or_default() += count;
    }
    let batch = |(mut call, count): (Call, usize)| {
        (call.batching, call.batch) = (Batching::List, count);
        call
    };
    counts.into_iter().map(batch).collect()
}

/// Counts calls that ran together, and shares their time out by their work.
pub fn add_shared(device: DeviceId, calls: &[Call], time: std::time::Duration) {
    let work = |call: &Call| 1.0 + call.cost().flops as f64 + call.cost().bytes as f64;
    let total: f64 = calls.iter().map(work).sum();
    calls.iter().for_each(|call| add(device, call, time.mul_f64(work(call) / total)));
}
