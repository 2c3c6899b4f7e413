//! The pool's worker threads: their CPU affinity, their signal masks and their wake-ups. Each test
//! runs in a forked child, whose only other threads are workers.

use ferroblas_host::internal::Pool;
use ferroblas_host::{set_threads, threads};
use ferroblas_kernel::internal::Workers;
use ferroblas_tests::in_child;
use std::sync::Barrier;
use std::{fs, thread, time::Duration};

/// A field of a file such as `/proc/self/status`.
fn field(path: &str, name: &str) -> String {
    let text = fs::read_to_string(path).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.unwrap().trim().into()
}

/// A field of each worker's status, in the order in which they were started.
fn of_workers(name: &str) -> Vec<String> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let paths = tasks.map(|task| format!("{}/status", task.unwrap().path().display()));
    paths.filter(|path| field(path, "Name") == "ferroblas").map(|path| field(&path, name)).collect()
}

/// Runs a job in which each of `threads` threads has one task.
fn run_on(threads: usize) {
    let all_started = Barrier::new(threads);
    Pool.run(threads, threads, &|_, _| _ = all_started.wait());
}

fn own_cpus() -> String {
    field("/proc/thread-self/status", "Cpus_allowed_list")
}

fn pin_this_thread() {
    // SAFETY: all zeros is an empty set, and the call reads the size that it is given.
    unsafe {
        let mut one_cpu: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut one_cpu);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&one_cpu), &one_cpu), 0);
    }
}

/// Runs `test` in a child in which no environment variable sets the thread count.
fn with_default_threads(test: impl FnOnce()) {
    in_child(|| {
        for library in ["FERROBLAS", "OMP", "OPENBLAS", "MKL", "BLIS"] {
            let name = std::ffi::CString::new(format!("{library}_NUM_THREADS")).unwrap();
            // SAFETY: `name` ends in a NUL, and the child has no other thread that could read the
            // environment.
            unsafe { libc::unsetenv(name.as_ptr()) };
        }
        set_threads(0);
        test();
    });
}

#[test]
fn a_pinned_caller_narrows_neither_the_count_nor_the_workers() {
    with_default_threads(|| {
        let all_cpus = own_cpus();
        let count = thread::available_parallelism().unwrap().get();
        let pinned_caller = thread::spawn(move || {
            pin_this_thread();
            let one_cpu = own_cpus();
            assert_eq!(threads(), count);
            run_on(3);
            assert_eq!(own_cpus(), one_cpu);
        });
        pinned_caller.join().unwrap();
        assert_eq!(of_workers("Cpus_allowed_list"), [all_cpus.clone(), all_cpus]);
    });
}

#[test]
fn a_process_that_binds_itself_keeps_its_binding() {
    for pool_is_running in [false, true] {
        with_default_threads(|| {
            if pool_is_running {
                run_on(3);
            }
            pin_this_thread();
            set_threads(0);
            assert_eq!(threads(), 1);
            run_on(3);
            assert_eq!(of_workers("Cpus_allowed_list"), [own_cpus(), own_cpus()]);
        });
    }
}

#[test]
fn workers_block_asynchronous_signals_and_the_caller_keeps_its_mask() {
    in_child(|| {
        let own_mask = || field("/proc/thread-self/status", "SigBlk");
        let before = own_mask();
        run_on(3);
        assert_eq!(own_mask(), before);
        let masks = of_workers("SigBlk");
        assert_eq!(masks.len(), 2);
        for mask in masks.iter().map(|mask| u64::from_str_radix(mask, 16).unwrap()) {
            let blocks = |signal: i32| mask >> (signal - 1) & 1 == 1;
            let sent =
                [libc::SIGTERM, libc::SIGINT, libc::SIGCHLD, libc::SIGALRM, libc::SIGRTMAX()];
            assert!(sent.into_iter().all(blocks), "{mask:x}");
            assert!(![libc::SIGSEGV, libc::SIGFPE].into_iter().any(blocks), "{mask:x}");
        }
    });
}

#[test]
fn a_job_wakes_only_the_workers_that_it_can_use() {
    // Waits until all workers sleep, and returns how often each has. If they never sleep, the
    // child's alarm ends the test.
    let sleeps_so_far = || loop {
        let counts = of_workers("voluntary_ctxt_switches");
        thread::sleep(Duration::from_millis(5));
        let all_sleep = of_workers("State").iter().all(|state| state.starts_with('S'));
        if all_sleep && counts == of_workers("voluntary_ctxt_switches") {
            break counts;
        }
    };
    in_child(|| {
        run_on(8);
        let before = sleeps_so_far();
        (0..20).for_each(|_| run_on(2));
        let after = sleeps_so_far();
        assert_eq!(after.len(), 7);
        assert_eq!(before.iter().zip(&after).filter(|(before, after)| before != after).count(), 1);
    });
}
