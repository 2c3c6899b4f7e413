//! What the counters add to a call: off, on, and on while a second thread counts too.

use criterion::Criterion;
use ferroblas_host::counters::{self, Routine, record};
use ferroblas_host::{MatMut, MatRef, VecRef, dot, gemm};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{hint::black_box, thread};

/// A gemm without its arithmetic. It records the call only if `RECORDS` is true.
#[inline(never)]
fn empty_gemm<const RECORDS: bool>(a: MatRef<f64>, b: MatRef<f64>, c: MatMut<f64>) {
    let _call = RECORDS.then(|| record!(Routine::Gemm, alpha = 2.0, a, b, beta = 0.0, c));
    black_box((a.as_ptr(), b.as_ptr(), c.as_ptr()));
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let a = [0.5; 1024];
    let mut c = [0.0; 16];
    let x = VecRef::new(&a[..8]);
    let matrix = MatRef::col_major(&a, 4, 4).unwrap();
    let mut run = |state: &str| {
        let mut group = criterion.benchmark_group(state);
        let mut c = MatMut::col_major(&mut c, 4, 4).unwrap();
        group.bench_function("empty, never recorded", |bencher| {
            bencher.iter(|| empty_gemm::<false>(black_box(matrix), matrix, c.as_mut()));
        });
        group.bench_function("empty", |bencher| {
            bencher.iter(|| empty_gemm::<true>(black_box(matrix), matrix, c.as_mut()));
        });
        group.bench_function("empty, 256 shapes", |bencher| {
            let mut k = 0;
            bencher.iter(|| {
                k = (k + 1) % 256;
                let a = MatRef::col_major(&a, 4, k).unwrap();
                empty_gemm::<true>(a, a.t(), c.as_mut());
            });
        });
        group.bench_function("dot 8", |bencher| bencher.iter(|| dot(black_box(x), x)));
        group.bench_function("gemm 4x4x4", |bencher| {
            bencher.iter(|| gemm(1.0, black_box(matrix), matrix, 0.0, c.as_mut()));
        });
    };
    run("off");
    counters::enable();
    run("on");
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Relaxed) {
                black_box(dot(black_box(x), x).unwrap());
            }
        });
        run("on, two threads");
        done.store(true, Relaxed);
    });
    criterion.final_summary();
}
