//! Level 1 calls through the C interface, with both vectors in one array, must give the result of
//! the reference's plain loop.

use ferroblas_abi as _;
use ferroblas_host::with_threads;
use ferroblas_tests::on_every_machine;
use std::ffi::c_int;

unsafe extern "C" {
    fn cblas_dcopy(n: c_int, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_zcopy(n: c_int, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_daxpy(n: c_int, alpha: f64, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_dswap(n: c_int, x: *mut f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_drot(n: c_int, x: *mut f64, incx: c_int, y: *mut f64, incy: c_int, c: f64, s: f64);
    fn cblas_drotm(n: c_int, x: *mut f64, incx: c_int, y: *mut f64, incy: c_int, h: &[f64; 5]);
    fn cblas_daxpby(
        n: c_int,
        alpha: f64,
        x: *const f64,
        incx: c_int,
        beta: f64,
        y: *mut f64,
        incy: c_int,
    );
}

/// A routine, and the step of its plain loop, which acts on the entries at two indices of the
/// array.
struct Routine {
    name: &'static str,
    /// The number of `f64` in an entry.
    width: usize,
    call: unsafe fn(c_int, *mut f64, c_int, *mut f64, c_int),
    step: fn(&mut [f64], usize, usize),
}

// Each `call` is unsafe, and has the contract of the BLAS routine that it calls.
#[expect(clippy::undocumented_unsafe_blocks)]
const ROUTINES: [Routine; 7] = [
    Routine {
        name: "dcopy",
        width: 1,
        call: |n, x, incx, y, incy| unsafe { cblas_dcopy(n, x, incx, y, incy) },
        step: |array, x, y| array[y] = array[x],
    },
    Routine {
        name: "zcopy",
        width: 2,
        call: |n, x, incx, y, incy| unsafe { cblas_zcopy(n, x, incx, y, incy) },
        step: |array, x, y| array.copy_within(x..x + 2, y),
    },
    Routine {
        name: "daxpy",
        width: 1,
        call: |n, x, incx, y, incy| unsafe { cblas_daxpy(n, -1.0, x, incx, y, incy) },
        step: |array, x, y| array[y] -= array[x],
    },
    Routine {
        name: "dswap",
        width: 1,
        call: |n, x, incx, y, incy| unsafe { cblas_dswap(n, x, incx, y, incy) },
        step: |array, x, y| array.swap(x, y),
    },
    Routine {
        name: "drot",
        width: 1,
        call: |n, x, incx, y, incy| unsafe { cblas_drot(n, x, incx, y, incy, 0.0, 1.0) },
        step: |array, x, y| (array[y], array[x]) = (-array[x], array[y]),
    },
    Routine {
        name: "drotm",
        width: 1,
        call: |n, x, incx, y, incy| unsafe {
            cblas_drotm(n, x, incx, y, incy, &[-1.0, 1.0, 2.0, 3.0, 4.0])
        },
        step: |array, x, y| {
            (array[x], array[y]) = (array[x] + 3.0 * array[y], 2.0 * array[x] + 4.0 * array[y]);
        },
    },
    Routine {
        name: "daxpby",
        width: 1,
        call: |n, x, incx, y, incy| unsafe { cblas_daxpby(n, 2.0, x, incx, -1.0, y, incy) },
        step: |array, x, y| array[y] = 2.0 * array[x] - array[y],
    },
];

/// Compares the routine with its plain loop. `x` and `y` are each an offset in the array and an
/// increment.
fn check(routine: &Routine, n: usize, x: (usize, c_int), y: (usize, c_int)) {
    let index = |(offset, increment): (usize, c_int), nth: usize| {
        let place = if increment < 0 { n - 1 - nth } else { nth };
        offset + routine.width * place * increment.unsigned_abs() as usize
    };
    let end = |vector| index(vector, 0).max(index(vector, n - 1)) + routine.width;
    let mut want: Vec<f64> = (0..end(x).max(end(y))).map(|at| (at * at % 1009) as f64).collect();
    let mut got = want.clone();
    (0..n).for_each(|nth| (routine.step)(&mut want, index(x, nth), index(y, nth)));
    let array = got.as_mut_ptr();
    // SAFETY: the array reaches to the end of both vectors.
    unsafe { (routine.call)(n as c_int, array.add(x.0), x.1, array.add(y.0), y.1) };
    assert!(got == want, "{} of {n} with x at {x:?} and y at {y:?}", routine.name);
}

#[test]
fn every_placement_of_two_short_vectors_acts_as_a_plain_loop() {
    let increments = [-3, -2, -1, 0, 1, 2, 3, 7];
    let vectors = |offsets: std::ops::Range<usize>| {
        offsets.flat_map(move |offset| increments.map(|increment| (offset, increment)))
    };
    on_every_machine(|_| {
        for (routine, n) in ROUTINES.iter().flat_map(|routine| [(routine, 2), (routine, 11)]) {
            for (first, second) in vectors(0..1).flat_map(|a| vectors(0..26).map(move |b| (a, b))) {
                check(routine, n, first, second);
                check(routine, n, second, first);
            }
        }
    });
}

#[test]
fn a_long_vector_shifts_within_itself_on_any_number_of_threads() {
    on_every_machine(|_| {
        for (threads, increment) in [(1, 1), (2, 1), (8, -1), (2, 3)] {
            for (from, to) in [(0, 6), (6, 0)] {
                let shift = || check(&ROUTINES[0], 150_000, (from, increment), (to, increment));
                with_threads(threads, shift);
            }
        }
    });
}
