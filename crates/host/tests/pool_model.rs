//! The pool's protocol under loom, which tries the interleavings of its threads and the values that
//! its memory orderings allow. loom fails on a data race, and on a deadlock such as a lost wake-up.

#[path = "../src/threads/pool/protocol.rs"]
mod protocol;

/// What the protocol runs on here.
mod sync {
    pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};
    pub use loom::sync::{Condvar, Mutex};

    /// One poll has the same outcomes as any number of them.
    pub fn spin(is_ready: impl Fn() -> bool) -> bool {
        is_ready()
    }
}

use loom::cell::UnsafeCell;
use loom::sync::Notify;
use loom::thread;
use protocol::{Dispatcher, Parker, Task};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

type Pool = Dispatcher<Arc<Parker>>;

/// A number that tasks update without synchronisation of their own.
#[derive(Default)]
struct Plain(UnsafeCell<usize>);

// SAFETY: loom checks every access for a race, and panics before making one.
unsafe impl Sync for Plain {}

impl Plain {
    fn add(&self, more: usize) -> usize {
        // SAFETY: loom has checked that no other thread is using the cell.
        self.0.with_mut(|value| unsafe {
            *value += more;
            *value
        })
    }
}

/// A pool and the parkers of its workers.
#[derive(Clone)]
struct Caller(Arc<Pool>, Vec<Arc<Parker>>);

impl Caller {
    fn try_run(&self, threads: usize, task_count: usize, task: Task) -> bool {
        self.0.try_run(threads, task_count, task, |workers| workers.clone_from(&self.1))
    }

    /// Runs a job, and checks that each task ran once, on a thread that the job allows, and that
    /// memory passed between the caller and the tasks both ways. Returns false if the pool was
    /// busy.
    fn run_and_check(&self, threads: usize, task_count: usize) -> bool {
        let cells = |count| Vec::from_iter((0..count).map(|_| Plain::default()));
        let (of_task, of_thread) = (cells(task_count), cells(threads));
        of_task.iter().for_each(|cell| _ = cell.add(10));
        let has_run = self.try_run(threads, task_count, &|index, thread_id| {
            of_task[index].add(1);
            of_thread[thread_id].add(1);
        });
        assert!(of_task.iter().all(|cell| cell.add(0) == 10 + usize::from(has_run)));
        has_run
    }
}

/// Runs `test` beside `worker_count` workers, in every way with at most `preemptions` preemptions.
fn model(worker_count: usize, preemptions: usize, test: fn(&Caller)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(move || {
        let parkers = Vec::from_iter((0..worker_count).map(|_| Arc::new(Parker::new())));
        let caller = Caller(Arc::new(Pool::new()), parkers);
        let stop = Arc::new(sync::AtomicBool::new(false));
        let start_worker = |index: usize| {
            let (Caller(pool, parkers), stop) = (caller.clone(), stop.clone());
            thread::spawn(move || {
                while !stop.load(Relaxed) {
                    pool.serve(index + 1, &parkers[index], || stop.load(Relaxed));
                }
            })
        };
        let workers = Vec::from_iter((0..worker_count).map(start_worker));
        test(&caller);
        stop.store(true, Relaxed);
        protocol::wake(caller.1.iter().map(Arc::as_ref));
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

#[test]
fn each_task_of_successive_jobs_runs_once() {
    model(1, 3, |caller| assert!(caller.run_and_check(2, 3) && caller.run_and_check(2, 2)));
}

#[test]
fn a_worker_that_is_late_for_one_job_takes_no_task_of_a_narrower_one() {
    model(2, 1, |caller| assert!(caller.run_and_check(3, 2) && caller.run_and_check(2, 2)));
}

#[test]
fn a_job_needs_no_worker() {
    model(0, 0, |caller| assert!(caller.run_and_check(4, 4)));
}

/// The caller's task ends only after the other has started, so a worker must wake up.
#[test]
fn no_wake_up_is_lost() {
    model(1, 3, |caller| {
        for _ in 0..2 {
            let started = Notify::new();
            let task = |index, _| if index == 0 { started.wait() } else { started.notify() };
            assert!(caller.try_run(2, 2, &task));
        }
    });
}

#[test]
fn of_two_callers_at_once_at_least_one_gets_the_pool() {
    model(1, 2, |caller| {
        let second = caller.clone();
        let second = thread::spawn(move || second.run_and_check(2, 2));
        let first_has_run = caller.run_and_check(2, 2);
        assert!(second.join().unwrap() || first_has_run);
    });
}
