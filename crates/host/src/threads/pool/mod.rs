//! A small pool of threads that survives `fork` and answers within a microsecond.

mod protocol;
mod sync;

use super::{context::CallerContext, groups::run_in_groups};
use crate::scratch;
use ferroblas_kernel::internal::{GroupTask, Workers};
use ferroblas_os::{memory::try_box, thread, topology};
use protocol::{Dispatcher, Parker, Task};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed, Ordering::SeqCst};

/// The process's threads.
pub struct Pool;

// SAFETY: the dispatcher hands out each index once, to threads with distinct ids under `threads`,
// and returns when every task has finished. Without it, the caller runs them all in turn.
unsafe impl Workers for Pool {
    #[inline]
    fn run(&self, threads: usize, tasks: usize, task: Task) {
        let threads = threads.min(tasks);
        if threads <= 1 || !try_run(threads, tasks, task) {
            (0..tasks).for_each(|index| task(index, 0));
        }
    }

    fn run_in_groups(&self, threads: usize, tasks: [usize; 2], task: GroupTask) {
        run_in_groups(self, &|_| topology::current_l3_group(), threads, tasks, task);
    }
}

/// Null until the first call that wants threads, and again in a forked child. It is never freed.
static DISPATCHER: AtomicPtr<Dispatcher<Handle>> = AtomicPtr::new(ptr::null_mut());
/// Whether the next job must set the workers' affinity.
static NEEDS_BINDING: AtomicBool = AtomicBool::new(false);

/// Makes the workers follow a change in the process's affinity, from the next job on.
pub fn refresh_affinity() {
    NEEDS_BINDING.store(true, Relaxed);
}

/// Whether the next job must give a task to a worker.
static REQUIRES_WORKER: AtomicBool = AtomicBool::new(false);

/// For tests: makes the caller of the next job wait until a worker has taken a task. The caller
/// could otherwise run them all, and the result would prove nothing about the workers. Returns
/// whether the previous request was still waiting for a job.
pub fn require_a_worker(is_required: bool) -> bool {
    REQUIRES_WORKER.swap(is_required, Relaxed)
}

/// Returns false, having run no task, if the pool is busy or there is no memory for it.
fn try_run(threads: usize, tasks: usize, task: Task) -> bool {
    /// Other threads hold pointers into the caller's stack, so a task must not unwind.
    extern "C" fn run_or_abort(task: &Task, index: usize, thread_id: usize) {
        task(index, thread_id);
    }
    let Some(dispatcher) = dispatcher() else { return false };
    let context = CallerContext::capture();
    let awaits_worker = AtomicBool::new(false);
    let run_task = |index, thread_id| {
        if thread_id == 0 {
            while awaits_worker.load(Relaxed) {
                std::thread::yield_now();
            }
            run_or_abort(&task, index, thread_id);
        } else {
            if awaits_worker.load(Relaxed) {
                awaits_worker.store(false, Relaxed);
            }
            context.run_on_worker(|| run_or_abort(&task, index, thread_id));
        }
    };
    let has_run = dispatcher.try_run(threads, tasks, &run_task, |workers| {
        start_workers(dispatcher, workers, threads - 1);
        if REQUIRES_WORKER.load(Relaxed) && !workers.is_empty() {
            awaits_worker.store(require_a_worker(false), Relaxed);
        }
    });
    context.finish();
    has_run
}

fn dispatcher() -> Option<&'static Dispatcher<Handle>> {
    loop {
        // SAFETY: the pointer is null, or to a dispatcher that is never freed.
        if let Some(dispatcher) = unsafe { DISPATCHER.load(SeqCst).as_ref() } {
            return Some(dispatcher);
        }
        if !abandon_after_fork() {
            return None;
        }
        let new = Box::into_raw(try_box(Dispatcher::new())?);
        if DISPATCHER.compare_exchange(ptr::null_mut(), new, SeqCst, SeqCst).is_err() {
            // SAFETY: another thread was first, so this box was never shared.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}

/// A forked child has none of the threads, and may find the locks held, so it starts a new pool.
/// Returns false if there is no memory to arrange that.
fn abandon_after_fork() -> bool {
    #[cfg(all(unix, not(target_family = "wasm")))]
    {
        static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
        extern "C" fn in_child() {
            DISPATCHER.store(ptr::null_mut(), SeqCst);
        }
        // The flag is set last: registering twice is harmless, and a pool with no handler is not.
        if !IS_REGISTERED.load(SeqCst) {
            // SAFETY: the handler only stores to an atomic.
            if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } != 0 {
                return false;
            }
            IS_REGISTERED.store(true, SeqCst);
        }
    }
    true
}

/// What a worker's thread needs.
struct Worker {
    dispatcher: &'static Dispatcher<Handle>,
    thread_id: usize,
    parker: Parker,
}

impl thread::Body for Worker {
    fn run(&'static self) -> ! {
        scratch::as_worker(&|| {
            loop {
                self.dispatcher.serve(self.thread_id, &self.parker, || false);
            }
        })
    }
}

/// What callers keep of a worker.
struct Handle {
    worker: &'static Worker,
    thread: thread::Thread,
}

impl AsRef<Parker> for Handle {
    fn as_ref(&self) -> &Parker {
        &self.worker.parker
    }
}

/// Starts workers until there are `wanted`, or the system refuses one.
fn start_workers(
    dispatcher: &'static Dispatcher<Handle>,
    workers: &mut Vec<Handle>,
    wanted: usize,
) {
    while workers.len() < wanted
        && workers.try_reserve(1).is_ok()
        && let Some(handle) = start_worker(dispatcher, workers.len() + 1)
    {
        workers.push(handle);
        // It has inherited the affinity of this caller, which may be pinned to one core.
        refresh_affinity();
    }
    if NEEDS_BINDING.load(Relaxed) && NEEDS_BINDING.swap(false, Relaxed) {
        thread::bind_to_process(workers.iter().map(|handle| &handle.thread));
    }
}

#[cold]
fn start_worker(dispatcher: &'static Dispatcher<Handle>, thread_id: usize) -> Option<Handle> {
    let owned = Box::into_raw(try_box(Worker { dispatcher, thread_id, parker: Parker::new() })?);
    // SAFETY: the box is freed only if no thread was started, and nothing refers to it then.
    unsafe {
        let worker = &*owned;
        let handle = thread::spawn(worker).map(|thread| Handle { worker, thread });
        if handle.is_none() {
            drop(Box::from_raw(owned));
        }
        handle
    }
}
