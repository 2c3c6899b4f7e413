//! Hands out tasks that each belong to a group of cores with one L3 cache.
//!
//! Threads are not pinned. So a thread asks where it is whenever it wants a task, and takes one of
//! that group's. If those are gone, it helps the next group.

use ferroblas_kernel::internal::{GroupTask, Workers};
use ferroblas_os::topology::MAX_L3_GROUPS;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// [`Workers::run_in_groups`], for threads whose group `current_group` tells.
pub fn run_in_groups(
    workers: &dyn Workers,
    current_group: &(dyn Fn(usize) -> usize + Sync),
    threads: usize,
    [groups, tasks_per_group]: [usize; 2],
    task: GroupTask,
) {
    let claimed = [const { AtomicUsize::new(0) }; MAX_L3_GROUPS];
    let claim = |group: usize| {
        let index = claimed[group].fetch_add(1, Relaxed);
        (index < tasks_per_group).then_some((group, index))
    };
    workers.run(threads, groups * tasks_per_group, &|_, thread_id| {
        let own = current_group(thread_id);
        let next = (own..own + groups).find_map(|group| claim(group % groups));
        let (group, index) = next.expect("there are as many tasks as calls");
        task(group, index, thread_id);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Mutex;

    /// Threads that take turns.
    struct InTurn;

    // SAFETY: the calls do not overlap.
    unsafe impl Workers for InTurn {
        fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
            (0..tasks).for_each(|index| task(index, index % threads));
        }
    }

    /// The share of the tasks of 8 groups that 64 threads run in their own group.
    fn share_at_home(group_of_thread: fn(usize) -> usize) -> f64 {
        let done = Mutex::new(Vec::new());
        run_in_groups(&InTurn, &group_of_thread, 64, [8, 40], &|group, index, thread_id| {
            done.lock().unwrap().push((group, index, group_of_thread(thread_id) == group));
        });
        let mut done = done.into_inner().unwrap();
        done.sort_unstable();
        assert!(done.iter().map(|it| it.0 * 40 + it.1).eq(0..8 * 40), "each task runs once");
        done.iter().filter(|it| it.2).count() as f64 / done.len() as f64
    }

    #[test]
    fn threads_keep_to_their_own_group_wherever_they_are_placed() {
        assert_eq!(share_at_home(|thread_id| thread_id / 8), 1.0);
        assert_eq!(share_at_home(|thread_id| thread_id % 8), 1.0);
    }

    #[test]
    fn a_group_without_threads_is_served_by_the_others() {
        assert_eq!(share_at_home(|thread_id| thread_id % 4), 0.5);
    }
}
