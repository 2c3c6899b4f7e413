//! The tasks on the application's rayon pool, in place of ours.

use super::float_mode::{FloatMode, raise_flags, take_flags};
use super::{context::CallerContext, groups::run_in_groups};
use ferroblas_counters::internal::nested;
use ferroblas_kernel::internal::{GroupTask, Workers};
use ferroblas_os::topology;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The current rayon pool.
pub struct Pool;

/// The application chooses the affinity of its own threads.
pub fn refresh_affinity() {}

/// Does nothing: only our own pool can be told to wait for a worker.
pub fn require_a_worker(_: bool) -> bool {
    false
}

// SAFETY: the counter hands out each index once, each thread id belongs to one rayon job, and the
// scope outlasts those jobs.
unsafe impl Workers for Pool {
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        if threads.min(tasks) <= 1 {
            return (0..tasks).for_each(|index| task(index, 0));
        }
        let next = AtomicUsize::new(0);
        let claim = || Some(next.fetch_add(1, Relaxed)).filter(|&index| index < tasks);
        let context = CallerContext::capture();
        let help = |thread_id| {
            // The thread is the application's, so it gets its own mode and flags back.
            let own_mode = FloatMode::current();
            let own_flags = take_flags();
            while let Some(index) = claim() {
                context.run_on_worker(|| task(index, thread_id));
            }
            own_mode.adopt();
            raise_flags(own_flags);
        };
        // While this thread waits it may run the application's jobs, whose calls count by
        // themselves.
        nested(false, || {
            rayon::in_place_scope(|scope| {
                for thread_id in 1..threads.min(tasks) {
                    scope.spawn(move |_| help(thread_id));
                }
                nested(true, || std::iter::from_fn(claim).for_each(|index| task(index, 0)));
            });
        });
        context.finish();
    }

    fn run_in_groups(&self, threads: usize, tasks: [usize; 2], task: GroupTask) {
        run_in_groups(self, &|_| topology::current_l3_group(), threads, tasks, task);
    }
}
