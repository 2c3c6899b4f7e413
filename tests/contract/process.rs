//! How the library behaves in a process: callers, forks, limits and floating-point modes.

use crate::{product, random};
use ferroblas_host::{VecMut, VecRef, axpy, set_threads, threads, with_threads};
use ferroblas_testkit::check::{Product, exact};
use ferroblas_tests::{in_child, on_every_machine, quietly, with_a_worker};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{fs, panic, thread, time::Duration};

/// The state letter of each of the process's threads.
fn thread_states() -> Vec<char> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let stats = tasks.map(|task| fs::read_to_string(task.unwrap().path().join("stat")).unwrap());
    stats.map(|stat| stat.rsplit(") ").next().unwrap().chars().next().unwrap()).collect()
}

fn multiply_and_check(n: usize) {
    let a = random::<f64>(n, n);
    Product::new(1.0, &a, &a).check(&product(&a, &a)).unwrap();
}

#[test]
fn hundreds_of_threads_may_call_at_once_from_small_stacks() {
    let a = random::<f64>(90, 90);
    on_every_machine(|_| {
        let want = with_threads(1, || product(&a, &a));
        let call = || exact(&with_threads(4, || product(&a, &a)), &want).unwrap();
        thread::scope(|scope| {
            for _ in 0..300 {
                thread::Builder::new().stack_size(64 << 10).spawn_scoped(scope, call).unwrap();
            }
        });
    });
}

#[test]
fn a_child_forked_during_calls_goes_on_with_threads_of_its_own() {
    let a = random::<f64>(150, 150);
    on_every_machine(|_| {
        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    with_threads(3, || product(&a, &a));
                }
            });
            let forks = panic::catch_unwind(|| {
                for _ in 0..5 {
                    in_child(|| {
                        with_threads(3, || multiply_and_check(150));
                        assert_eq!(thread_states().len(), 3);
                    });
                }
            });
            done.store(true, Relaxed);
            forks.unwrap();
        });
    });
}

#[test]
fn small_work_starts_no_thread_and_an_idle_pool_sleeps() {
    on_every_machine(|tiny_blocks| {
        if !tiny_blocks {
            in_child(|| {
                with_threads(8, || multiply_and_check(64));
                assert_eq!(thread_states().len(), 1);
                with_threads(4, || multiply_and_check(200));
                let asleep = || thread_states().iter().filter(|&&state| state == 'S').count();
                // The child's alarm ends this if they never sleep.
                while asleep() != 3 {
                    thread::sleep(Duration::from_millis(5));
                }
            });
        }
    });
}

#[test]
fn calls_run_when_no_thread_can_be_started() {
    on_every_machine(|_| {
        in_child(|| {
            // Root is exempt from the limit, so the child first becomes the user `nobody`.
            // SAFETY: both calls affect only this forked child, and the `rlimit` outlives its call.
            unsafe {
                libc::setuid(65534);
                libc::setrlimit(libc::RLIMIT_NPROC, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            }
            assert!(thread::Builder::new().spawn(|| ()).is_err());
            with_threads(4, || multiply_and_check(200));
        });
    });
}

#[test]
fn thread_counts_nest() {
    in_child(|| {
        set_threads(5);
        assert_eq!(with_threads(2, || [threads(), with_threads(7, threads), threads()]), [2, 7, 2]);
        assert_eq!(with_threads(2, || with_threads(0, threads)), 5);
        assert_eq!(with_threads(2, || thread::spawn(threads).join().unwrap()), 5);
    });
}

#[test]
fn the_default_thread_count_is_ours_then_openmps_then_the_least_of_other_libraries() {
    let names = [
        c"FERROBLAS_NUM_THREADS",
        c"OMP_NUM_THREADS",
        c"OPENBLAS_NUM_THREADS",
        c"MKL_NUM_THREADS",
        c"BLIS_NUM_THREADS",
    ];
    in_child(|| {
        for (values, count) in [
            ([c"12", c"11", c"1", c"1", c"1"], 12),
            ([c"0", c"11,2", c"1", c"1", c"1"], 11),
            ([c"many", c"11", c"", c"", c""], 11),
            ([c"", c"", c"13", c"", c""], 13),
            ([c"", c"", c"", c"14", c""], 14),
            ([c"", c"0", c"", c"", c"15"], 15),
            ([c"", c"all", c"17", c"16", c"0"], 16),
        ] {
            for (name, value) in names.iter().zip(values) {
                // SAFETY: both are C strings, and the child has one thread.
                unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) };
            }
            set_threads(0);
            assert_eq!(threads(), count, "{values:?}");
        }
    });
}

#[test]
fn workers_round_as_the_caller_does() {
    unsafe extern "C" {
        safe fn fesetround(mode: std::ffi::c_int) -> std::ffi::c_int;
    }
    const UPWARD: std::ffi::c_int = if cfg!(target_arch = "x86_64") { 0x800 } else { 0x40_0000 };
    // Each sum is 1 + 2^-30, which rounds to one unless the mode is upward. The call is one job of
    // two tasks, so a worker computes its second half.
    let x = vec![0.5f32.powi(30); 1_000_000];
    on_every_machine(|_| {
        for (mode, sum) in [(0, 1.0), (UPWARD, 1.0f32.next_up()), (0, 1.0)] {
            let mut y = vec![1.0; x.len()];
            let call = || axpy(1.0, VecRef::new(&x), VecMut::new(&mut y)).unwrap();
            fesetround(mode);
            with_threads(2, || with_a_worker(call));
            fesetround(0);
            assert!(y.iter().all(|&entry| entry == sum));
        }
    });
}

#[test]
fn an_overflow_on_a_worker_is_flagged_on_the_caller() {
    let mut x = vec![1.0; 1_000_000];
    let mut y = vec![0.0; 1_000_000];
    on_every_machine(|_| {
        // The call is one job of two tasks, so the last entry is the worker's.
        for last in [1e308, 1.0, 1e308] {
            (x[999_999], y[999_999]) = (last, 0.0);
            let call = || with_threads(2, || axpy(10.0, VecRef::new(&x), VecMut::new(&mut y)));
            assert_eq!(with_a_worker(|| quietly(call)).is_err(), last > 1.0);
        }
    });
}
