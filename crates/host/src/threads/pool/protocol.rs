//! How a caller hands tasks to workers, and learns that they are done.
//!
//! The caller publishes a job with one store to `offer`. Every thread, the caller too, then claims
//! tasks by decrementing that word, and decrements `unfinished` after each. The caller returns when
//! `unfinished` is zero. It waits for tasks and never for threads, so any number of workers is
//! correct, even none: one that is asleep, preempted or was never started just claims no task.
//!
//! `tests/pool_model.rs` compiles this file on loom's primitives, and tries its interleavings.

use super::sync::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Condvar, Mutex, fence, spin};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// A task's body. It is given the task's index and the thread's id, which is 0 for the caller.
pub type Task<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// One call's work. It lives on the caller's stack.
struct Job<'a> {
    task: Task<'a>,
    task_count: usize,
}

/// `offer` has the job's thread count above this bit, and its unclaimed tasks below. They share a
/// word so that a claim cannot pair one job's thread count with a task of the next job.
const THREADS_SHIFT: u32 = 48;
const TASKS_MASK: u64 = (1 << THREADS_SHIFT) - 1;

/// The state that a pool's threads share. A `W` is the caller's handle to one worker.
pub struct Dispatcher<W> {
    /// The worker with thread id `i` is at index `i - 1`. The caller holds the lock for its job.
    workers: Mutex<Vec<W>>,
    offer: AtomicU64,
    unfinished: AtomicUsize,
    job: AtomicPtr<Job<'static>>,
    /// Where the caller waits for the last task.
    caller: Parker,
}

impl<W: AsRef<Parker>> Dispatcher<W> {
    pub fn new() -> Self {
        Self {
            workers: Mutex::new(Vec::new()),
            offer: AtomicU64::new(0),
            unfinished: AtomicUsize::new(0),
            job: AtomicPtr::new(std::ptr::null_mut()),
            caller: Parker::new(),
        }
    }

    /// Runs `task_count` tasks on at most `threads` threads, after `start_workers` has had the
    /// chance to add workers. Both counts are positive. Returns false, having run no task, if
    /// another call has the pool.
    pub fn try_run(
        &self,
        threads: usize,
        task_count: usize,
        task: Task,
        start_workers: impl FnOnce(&mut Vec<W>),
    ) -> bool {
        if task_count as u64 > TASKS_MASK {
            return false;
        }
        let Ok(mut workers) = self.workers.try_lock() else { return false };
        start_workers(&mut workers);

        let job = Job { task, task_count };
        self.job.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        self.unfinished.store(task_count, Relaxed);
        // The caller keeps the first task, so that repeated calls find their data in the same
        // caches.
        self.offer.store((threads as u64) << THREADS_SHIFT | (task_count as u64 - 1), Release);
        wake(workers.iter().take(threads - 1).map(W::as_ref));

        self.run_tasks(0, Some(task_count));
        self.caller.wait_until(|| self.unfinished.load(Acquire) == 0);
        true
    }

    /// One turn of a worker: waits on its own `parker` for a job that has room for `thread_id`, and
    /// runs tasks until none is left. `is_stopped` also ends the wait.
    pub fn serve(&self, thread_id: usize, parker: &Parker, is_stopped: impl Fn() -> bool) {
        let is_offered = || unclaimed(self.offer.load(Relaxed), thread_id).is_some();
        parker.wait_until(|| is_offered() || is_stopped());
        self.run_tasks(thread_id, self.claim(thread_id));
    }

    /// Takes a task, and returns how many were unclaimed before.
    fn claim(&self, thread_id: usize) -> Option<usize> {
        let take_one = |offer| unclaimed(offer, thread_id).map(|_| offer - 1);
        unclaimed(self.offer.fetch_update(Acquire, Relaxed, take_one).ok()?, thread_id)
    }

    /// Runs the `claimed` task, and then more until none is left.
    fn run_tasks(&self, thread_id: usize, mut claimed: Option<usize>) {
        while let Some(tasks_left) = claimed {
            // SAFETY: this thread holds an unfinished task, and `try_run` keeps the job alive until
            // there is none. The claim's `Acquire` makes that job's pointer visible.
            let job = unsafe { &*self.job.load(Relaxed) };
            (job.task)(job.task_count - tasks_left, thread_id);
            if self.unfinished.fetch_sub(1, AcqRel) == 1 && thread_id > 0 {
                wake([&self.caller]);
            }
            claimed = self.claim(thread_id);
        }
    }
}

/// The number of tasks that `thread_id` may claim, unless that is zero.
fn unclaimed(offer: u64, thread_id: usize) -> Option<usize> {
    let threads = offer >> THREADS_SHIFT;
    let tasks = offer & TASKS_MASK;
    (tasks > 0 && (thread_id as u64) < threads).then_some(tasks as usize)
}

/// Lets one thread wait for a condition on atomics: spinning at first, then asleep. Each thread has
/// its own, on cache lines of its own, so a job wakes only the workers that it can use.
#[repr(align(128))]
pub struct Parker {
    is_asleep: AtomicBool,
    lock: Mutex<()>,
    condition: Condvar,
}

impl Parker {
    pub fn new() -> Self {
        Self { is_asleep: AtomicBool::new(false), lock: Mutex::new(()), condition: Condvar::new() }
    }

    /// It spins again after each wake-up: a worker that wakes too late for one short job must be
    /// awake for the next.
    fn wait_until(&self, is_ready: impl Fn() -> bool) {
        while !spin(&is_ready) {
            let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
            self.is_asleep.store(true, Relaxed);
            // With the fence in `wake`: either this thread sees the condition, or the waker sees
            // that this thread sleeps.
            fence(SeqCst);
            let guard = if is_ready() { Ok(guard) } else { self.condition.wait(guard) };
            self.is_asleep.store(false, Relaxed);
            drop(guard);
        }
    }
}

/// Wakes the threads of `parkers` that sleep. Their condition must be true already.
pub fn wake<'a>(parkers: impl IntoIterator<Item = &'a Parker>) {
    fence(SeqCst);
    for parker in parkers.into_iter().filter(|parker| parker.is_asleep.load(Relaxed)) {
        // The sleeper holds the lock until it waits, so the notification cannot come too early.
        drop(parker.lock.lock());
        parker.condition.notify_one();
    }
}
