//! Measures the stack that routines use. They promise to work on a stack of 64 KiB in any optimised
//! build. This test allows them `LIMIT`, which leaves the rest for the caller and the C library. It
//! is a separate test program so that CI can build it at every optimisation level.

use ferroblas_host::{Diag::NonUnit, Side::*, Uplo::Lower, *};
use ferroblas_tests::{Tested, allocator::without_memory, on_every_machine};
use std::{hint::black_box, ptr, thread};

const LIMIT: usize = 44 << 10;
/// How much of the stack is filled with `PAINT` before a call.
const PAINTED: usize = 256 << 10;
const PAINT: u8 = 0xa5;

/// Paints the stack below the caller's frame, and returns the lowest address painted.
#[inline(never)]
fn paint() -> usize {
    black_box(&mut [PAINT; PAINTED]).as_ptr().expose_provenance()
}

/// The bytes of stack that `call` writes. It runs on a new thread, which has no scratch memory yet.
fn stack_used(call: &mut (dyn FnMut() + Send)) -> usize {
    let measure = || {
        let bottom = paint();
        black_box(&mut *call)();
        // SAFETY: the addresses are in this thread's stack, which stays mapped.
        let byte = |at| unsafe { ptr::with_exposed_provenance::<u8>(bottom + at).read_volatile() };
        PAINTED - (0..PAINTED).find(|&at| byte(at) != PAINT).expect("a call uses the stack")
    };
    thread::scope(|scope| scope.spawn(measure).join().unwrap())
}

/// Checks a call with and without memory for scratch, on one thread and on two.
fn check(name: &str, n: usize, mut call: impl FnMut() -> Result + Send) {
    for (has_memory, threads) in [(true, 1), (true, 2), (false, 1)] {
        let mut call = || with_threads(threads, &mut call).unwrap();
        let used = stack_used(&mut || if has_memory { call() } else { without_memory(&mut call) });
        assert!(used <= LIMIT, "{name} of order {n} on {} took {used} bytes", isa());
    }
}

/// Square matrices that are neither column- nor row-major, so that they must be packed.
fn input<T: Element>(entries: &[T], n: usize) -> MatRef<'_, T> {
    MatRef::strided(entries, n, n, 2, 2 * n as isize).unwrap()
}

fn output<T: Element>(entries: &mut [T], n: usize) -> MatMut<'_, T> {
    MatMut::strided(entries, n, n, 2, 2 * n as isize).unwrap()
}

fn standard<T: Tested>(n: usize) {
    let ones = vec![T::ONE; 2 * n * n];
    let a = input(&ones, n);
    let one = T::ONE;
    let x = a.col(0).unwrap();
    let c = &mut vec![T::ZERO; ones.len()];
    check("gemm", n, || gemm(one, a, a.adjoint(), T::ZERO, output(c, n)));
    check("hemm", n, || hemm(Right, Lower, one, a, a, T::ZERO, output(c, n)));
    check("her2k", n, || her2k(Lower, one, a, a, one.re(), output(c, n)));
    check("trmm", n, || trmm(Left, Lower, NonUnit, one, a, output(c, n)));
    check("trsm", n, || trsm(Right, Lower, NonUnit, one, a, output(c, n)));
    check("hemv", n, || hemv(Lower, one, a, x, one, output(c, n).col(0)?));
    check("trsv", n, || trsv(Lower, NonUnit, a, output(c, n).col(0)?));
    check("a batch of hemm", n, || {
        batch::hemm(Right, Lower, one, a, a, T::ZERO, &mut [output(c, n)][..])
    });
}

fn solvers<T: Tested>(n: usize) {
    use ferroblas_solvers as solvers;
    // Ones, with a diagonal that makes the matrix positive definite.
    let entry = |at: usize| T::of(if (at / 2).is_multiple_of(n + 1) { n as f64 } else { 1.0 }, 0.0);
    let matrix: Vec<_> = (0..2 * n * n).map(entry).collect();
    let (a, b) = (&mut matrix.clone(), &mut matrix.clone());
    let (pivots, tau) = (&mut vec![0; n], &mut vec![T::ZERO; n]);
    let mut afresh = |name, solve: &mut (dyn FnMut(MatMut<T>, MatMut<T>) -> Result + Send)| {
        check(name, n, || {
            a.copy_from_slice(&matrix);
            solve(output(a, n), output(b, n))
        });
    };
    afresh("gesv", &mut |a, b| solvers::gesv(a, Some(pivots), b).map(Result::unwrap));
    afresh("getri", &mut |a, _| solvers::getri(a, None).map(Result::unwrap));
    afresh("posv", &mut |a, b| solvers::posv(Lower, a, b).map(Result::unwrap));
    afresh("geqrf and its Q", &mut |mut a, b| {
        solvers::geqrf(a.as_mut(), tau)?;
        solvers::unmqr(Right, Op::NoTrans, a.as_ref(), tau, b)?;
        solvers::ungqr(a, tau)
    });
}

fn narrow(n: usize) {
    let ones = vec![bf16::ONE; 2 * n * n];
    let a = input(&ones, n);
    let x = a.col(0).unwrap();
    let c = &mut ones.clone();
    check("gemm_mixed", n, || gemm_mixed(1.0, a, a, 1.0, output(c, n)));
    check("gemv_mixed", n, || gemv_mixed(1.0, a, x, 1.0, output(c, n).col(0)?));
    check("dot_mixed", n, || dot_mixed::<bf16, f32>(x, x).map(drop));
}

#[test]
fn routines_stay_well_within_a_stack_of_64_kib() {
    on_every_machine(|_| {
        for n in [13, 64, 130] {
            standard::<f32>(n);
            standard::<c64>(n);
            narrow(n);
            solvers::<f32>(n);
            solvers::<c64>(n);
        }
    });
}

#[test]
fn the_measure_sees_a_large_frame() {
    let used = stack_used(&mut || _ = black_box(&mut [0u8; LIMIT + 1024]));
    assert!((LIMIT..3 * LIMIT).contains(&used), "{used}");
}
