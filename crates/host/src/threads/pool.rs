//! A small pool of threads that survives `fork` and answers within a microsecond.
//!
//! The caller works too, and waits for tasks, never for threads. So any number of workers is
//! correct, even none: one that is asleep, preempted or could not be started just takes no task.

use super::float_mode::{FloatMode, raise_flags, take_flags};
use ferroblas_counters::internal::nested;
use ferroblas_kernel::internal::Workers;
use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst,
};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, ptr, thread};

/// How long a thread spins before it sleeps. Waking one takes tens of microseconds, so this covers
/// the gaps between a factorisation's calls and still leaves an idle pool using no CPU.
const SPIN: Duration = Duration::from_micros(300);

/// The process's threads.
pub struct Pool;

// SAFETY: `Shared::claim` hands out each index once, to threads with distinct seats under
// `threads`, and `try_run` returns when none is unfinished.
unsafe impl Workers for Pool {
    #[inline]
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        let threads = threads.min(tasks);
        if threads <= 1 || !Shared::get().try_run(threads, tasks, task) {
            (0..tasks).for_each(|index| task(index, 0));
        }
    }
}

/// One call's work. It lives on the caller's stack.
struct Job<'a> {
    task: &'a (dyn Fn(usize, usize) + Sync),
    tasks: usize,
    mode: FloatMode,
    /// The floating-point flags that workers have raised.
    raised: AtomicU32,
}

#[derive(Default)]
struct Shared {
    /// Held by the caller whose job this is.
    busy: AtomicBool,
    started: AtomicUsize,
    /// The job's seats, above `SEATS_SHIFT`, and its unclaimed tasks. They share a word so that a
    /// claim cannot pair one job's seats with the next one's task.
    offer: AtomicU64,
    unfinished: AtomicUsize,
    job: AtomicPtr<Job<'static>>,
    offered: Signal,
    finished: Signal,
}

const SEATS_SHIFT: u32 = 48;

static SHARED: AtomicPtr<Shared> = AtomicPtr::new(ptr::null_mut());

impl Shared {
    fn get() -> &'static Self {
        loop {
            // SAFETY: the pointer is null or to a pool, and pools are never freed.
            if let Some(shared) = unsafe { SHARED.load(SeqCst).as_ref() } {
                return shared;
            }
            abandon_after_fork();
            let new = Box::into_raw(Box::default());
            if SHARED.compare_exchange(ptr::null_mut(), new, SeqCst, SeqCst).is_err() {
                // SAFETY: it was never shared.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }

    /// Runs the tasks and returns true, unless the pool is taken.
    fn try_run(
        &'static self,
        threads: usize,
        tasks: usize,
        task: &(dyn Fn(usize, usize) + Sync),
    ) -> bool {
        if tasks as u64 >> SEATS_SHIFT != 0 || self.busy.swap(true, SeqCst) {
            return false;
        }
        self.start(threads - 1);
        let job = Job { task, tasks, mode: FloatMode::current(), raised: AtomicU32::new(0) };
        self.job.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        self.unfinished.store(tasks, SeqCst);
        // The caller keeps the first task, so repeated calls find their data in the same caches.
        self.offer.store((threads as u64) << SEATS_SHIFT | (tasks as u64 - 1), SeqCst);
        self.offered.notify();
        self.work(0, Some(tasks));
        self.finished.wait_until(|| self.unfinished.load(SeqCst) == 0);
        raise_flags(job.raised.load(SeqCst));
        self.busy.store(false, SeqCst);
        true
    }

    fn start(&'static self, workers: usize) {
        for seat in self.started.load(SeqCst) + 1..=workers {
            let spawned = thread::Builder::new().name("ferroblas".into()).spawn(move || {
                // A new thread inherits its maker's flags.
                take_flags();
                let is_offered = || unclaimed(self.offer.load(SeqCst), seat).is_some();
                // The routines that tasks call are parts of a call that is counted already.
                nested(true, || {
                    loop {
                        self.offered.wait_until(is_offered);
                        self.work(seat, self.claim(seat));
                    }
                })
            });
            if spawned.is_err() {
                return;
            }
            self.started.store(seat, SeqCst);
        }
    }

    /// Takes a task, and returns how many were unclaimed before.
    fn claim(&self, seat: usize) -> Option<usize> {
        let take = |offer| unclaimed(offer, seat).map(|_| offer - 1);
        unclaimed(self.offer.fetch_update(SeqCst, SeqCst, take).ok()?, seat)
    }

    /// Runs the `claimed` task, and more until none is left.
    fn work(&self, seat: usize, mut claimed: Option<usize>) {
        // Other threads hold pointers into the caller's stack, so a task must not unwind.
        extern "C" fn run_or_abort(job: &Job, index: usize, seat: usize) {
            (job.task)(index, seat);
        }
        while let Some(left) = claimed {
            // SAFETY: a job outlives its unfinished tasks, and this thread holds one.
            let job = unsafe { &*self.job.load(SeqCst) };
            job.mode.adopt();
            run_or_abort(job, job.tasks - left, seat);
            if seat > 0 {
                job.raised.fetch_or(take_flags(), SeqCst);
            }
            if self.unfinished.fetch_sub(1, SeqCst) == 1 {
                self.finished.notify();
            }
            claimed = self.claim(seat);
        }
    }
}

/// The number of tasks on offer to `seat`, if any.
fn unclaimed(offer: u64, seat: usize) -> Option<usize> {
    let (seats, tasks) = (offer >> SEATS_SHIFT, offer & ((1 << SEATS_SHIFT) - 1));
    (tasks > 0 && (seat as u64) < seats).then_some(tasks as usize)
}

/// A forked child has none of the threads, and may have the locks held, so it starts a new pool.
fn abandon_after_fork() {
    #[cfg(all(unix, not(target_family = "wasm")))]
    {
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        extern "C" fn in_child() {
            SHARED.store(ptr::null_mut(), SeqCst);
        }
        // The flag is set last: registering twice is harmless, and a pool with no handler is not.
        if !REGISTERED.load(SeqCst) {
            // SAFETY: the handler only stores to an atomic.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            REGISTERED.store(true, SeqCst);
        }
    }
}

/// Lets threads wait for a condition on atomics: spinning at first, then asleep.
#[derive(Default)]
#[repr(align(128))]
struct Signal {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    wake: Condvar,
}

impl Signal {
    fn wait_until(&self, ready: impl Fn() -> bool) {
        while !ready() {
            self.wait_once(&ready);
        }
    }

    fn wait_once(&self, ready: impl Fn() -> bool) {
        let mut since = None;
        loop {
            for _ in 0..128 {
                if ready() {
                    return;
                }
                hint::spin_loop();
            }
            if since.get_or_insert_with(Instant::now).elapsed() > SPIN {
                break;
            }
            // With more threads than cores, the one that is awaited may need this core.
            thread::yield_now();
        }
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, SeqCst);
        // One sleep for each notice, and then the spinning again: a worker that wakes too late for
        // a short job must be awake for the next.
        let guard = if ready() { Ok(guard) } else { self.wake.wait(guard) };
        self.sleepers.fetch_sub(1, SeqCst);
        drop(guard);
    }

    /// To be called after making the condition true.
    fn notify(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.wake.notify_all();
        }
    }
}
