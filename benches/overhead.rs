//! What a call costs beyond its arithmetic: views, checks, planning and reaching the pool.

use criterion::Criterion;
use ferroblas_host::{MatMut, MatRef, gemm, internal::Pool};
use ferroblas_kernel::internal::Workers;
use std::hint::black_box;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let a = [0.5; 65];
    let mut c = [0.0; 65];
    // The last shape is the smallest that goes through the planner, which starts at a size over 64.
    for (m, n, k) in [(1, 1, 1), (4, 4, 4), (8, 8, 8), (65, 1, 1)] {
        criterion.bench_function(&format!("gemm {m}x{n}x{k}"), |bencher| {
            bencher.iter(|| {
                let (m, n, k) = black_box((m, n, k));
                let b = MatRef::col_major(&a, k, n)?;
                let a = MatRef::col_major(&a, m, k)?;
                gemm(black_box(1.0), a, b, black_box(0.0), MatMut::col_major(&mut c, m, n)?)
            });
        });
    }
    criterion
        .bench_function("two empty tasks", |bencher| bencher.iter(|| Pool.run(2, 2, &|_, _| ())));
    criterion.final_summary();
}
