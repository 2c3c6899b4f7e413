//! The tasks on the application's rayon pool, in place of ours.

use super::float_mode::{FloatMode, raise_flags, take_flags};
use ferroblas_counters::internal::nested;
use ferroblas_kernel::internal::Workers;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// The current rayon pool.
pub struct Pool;

// SAFETY: the counter hands out each index once, each seat is one job, and the scope outlasts them.
unsafe impl Workers for Pool {
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        if threads.min(tasks) <= 1 {
            return (0..tasks).for_each(|index| task(index, 0));
        }
        let (next, raised, mode) = (AtomicUsize::new(0), AtomicU32::new(0), FloatMode::current());
        let work = |seat| {
            let (own, own_flags) = (FloatMode::current(), take_flags());
            mode.adopt();
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let claims = claims.take_while(|&index| index < tasks);
            nested(true, || claims.for_each(|index| task(index, seat)));
            raised.fetch_or(take_flags(), Relaxed);
            own.adopt();
            raise_flags(own_flags);
        };
        // While this thread waits it may take the application's jobs, whose calls are their own.
        nested(false, || {
            rayon::in_place_scope(|scope| {
                for seat in 1..threads.min(tasks) {
                    scope.spawn(move |_| work(seat));
                }
                work(0);
            });
        });
        raise_flags(raised.into_inner());
    }
}
