//! Enabling and disabling the counters, regions, threads, forks, and the limit on distinct shapes.

use crate::labels;
use ferroblas_host::counters::{self, is_counting, measure, reset, snapshot};
use ferroblas_host::{VecRef, asum};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{panic, thread};

fn call(n: usize) {
    asum(VecRef::strided(&[1.0], n, 0).unwrap()).unwrap();
}

/// Runs `test` once, inside `on_every_machine`, which keeps other tests from running meanwhile.
fn exclusively(test: impl Fn()) {
    let mut is_first = true;
    ferroblas_tests::on_every_machine(|_| {
        if std::mem::take(&mut is_first) {
            test();
        }
    });
}

#[test]
fn switches_and_regions_do_not_disturb_each_other() {
    exclusively(|| {
        call(1);
        counters::enable();
        call(2);
        let (inner, outer) = measure(|| {
            call(3);
            assert_eq!(labels(&reset()), ["dasum 2 incx=0", "dasum 3 incx=0"]);
            call(4);
            counters::disable();
            measure(|| call(3)).1
        });
        call(5);
        assert_eq!(labels(&inner), ["dasum 3 incx=0"]);
        assert_eq!(labels(&outer), ["dasum 3 incx=0: 2", "dasum 4 incx=0"]);
        assert_eq!(labels(&snapshot()), ["dasum 4 incx=0"]);
        assert!(!reset().total().time.is_zero() && snapshot().is_empty());
        panic::catch_unwind(|| measure(|| panic::resume_unwind(Box::new(())))).unwrap_err();
        assert!(!is_counting());
    });
}

#[test]
fn no_call_is_lost_between_threads_that_come_and_go() {
    struct CallsAtExit;
    impl Drop for CallsAtExit {
        fn drop(&mut self) {
            call(2);
        }
    }
    thread_local!(static LAST: CallsAtExit = const { CallsAtExit });
    exclusively(|| {
        counters::enable();
        let calls = || LAST.with(|_| (0..5000).for_each(|turn| call(turn % 3)));
        let threads: Vec<_> = (0..20).map(|_| thread::spawn(calls)).collect();
        let mut seen = 0;
        for thread in threads {
            seen += reset().total().calls;
            thread.join().unwrap();
        }
        counters::disable();
        assert_eq!(seen + reset().total().calls, 20 * 5001);
    });
}

#[test]
fn shapes_past_the_limit_fold_and_the_totals_stay_exact() {
    exclusively(|| {
        /// The distinct calls that a profile keeps apart.
        const MAX_SHAPES: usize = 1 << 16;
        let shapes = MAX_SHAPES + 5000;
        let x = vec![1.0; 3 * MAX_SHAPES];
        let call = |stride: usize| asum(VecRef::strided(&x, 3, stride as isize).unwrap()).unwrap();
        let (_, profile) = measure(|| (0..shapes).chain(0..shapes).map(call).sum::<f64>());
        let rows = profile.rows();
        let total = profile.total();
        let calls = 2 * shapes as u128;
        assert_eq!((total.calls.into(), total.flops, total.bytes), (calls, 2 * calls, 24 * calls));
        let folded: Vec<_> = rows.iter().filter(|row| row.call.is_none()).collect();
        assert_eq!((rows.len(), folded.len(), folded[0].totals.calls), (MAX_SHAPES + 1, 1, 10_000));
        assert!(profile.to_string().contains("dasum, further shapes"));
        assert_eq!(counters::Profile::from_json(&profile.to_json()), Ok(profile));
    });
}

#[test]
fn a_child_forked_during_calls_and_snapshots_counts_only_its_own() {
    exclusively(|| {
        counters::enable();
        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            for work in [|| call(1), || drop(snapshot())] {
                let done = &done;
                scope.spawn(move || {
                    (0..).take_while(|_| !done.load(Relaxed)).for_each(|_: u64| work())
                });
            }
            let forks = panic::catch_unwind(|| {
                for _ in 0..30 {
                    call(2);
                    ferroblas_tests::in_child(|| {
                        call(3);
                        assert_eq!(labels(&snapshot()), ["dasum 3 incx=0"]);
                    });
                }
            });
            done.store(true, Relaxed);
            forks.unwrap();
        });
        counters::disable();
        assert!(labels(&reset()).contains(&"dasum 2 incx=0: 30".into()));
    });
}
