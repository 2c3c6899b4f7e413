//! How many threads a routine may use, and the pool that provides them.

mod float_mode;
#[cfg_attr(feature = "rayon", path = "rayon.rs")]
mod pool;

pub use pool::Pool;

use crate::{environment, machine::Machine};
use ferroblas_kernel::internal::{Workers, share};
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// More than any machine has for one product; it bounds the cost of a mistaken setting.
const MAX_THREADS: usize = 1024;

/// In each of these, zero defers to the next.
static GLOBAL: AtomicUsize = AtomicUsize::new(0);
static DEFAULT: AtomicUsize = AtomicUsize::new(0);
thread_local! {
    static SCOPED: Cell<usize> = const { Cell::new(0) };
}

/// The most threads that a routine called from this thread may use, this one included. Small work
/// uses fewer, and so does a call made while another has the pool.
///
/// It is the count of the innermost [`with_threads`], else of [`set_threads`], else
/// `FERROBLAS_NUM_THREADS`, else `OMP_NUM_THREADS`, else the number of cores that the process's
/// affinity and cgroup quota allow. With the `rayon` feature it is at most the current pool's size.
#[inline]
pub fn threads() -> usize {
    let counts = [SCOPED.get(), GLOBAL.load(Relaxed), DEFAULT.load(Relaxed)];
    let count = counts.into_iter().find(|&count| count > 0).unwrap_or_else(find_default);
    #[cfg(feature = "rayon")]
    let count = count.min(rayon::current_num_threads());
    count.min(MAX_THREADS)
}

#[cold]
fn find_default() -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let count = environment::threads().unwrap_or_else(cores);
    DEFAULT.store(count, Relaxed);
    count
}

/// Sets [`threads`] for the whole process. Zero restores the default, and finds it anew, which
/// takes note of a changed affinity.
pub fn set_threads(count: usize) {
    GLOBAL.store(count, Relaxed);
    if count == 0 {
        DEFAULT.store(0, Relaxed);
    }
}

/// Runs `work` with [`threads`] set to `count` on this thread alone. Zero stands for the
/// process's count.
///
/// ```
/// use ferroblas_host::{set_threads, threads, with_threads};
///
/// set_threads(2);
/// let before = threads();
/// assert_eq!(with_threads(1, threads), 1);
/// assert_eq!(threads(), before);
/// ```
pub fn with_threads<R>(count: usize, work: impl FnOnce() -> R) -> R {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            SCOPED.set(self.0);
        }
    }
    let _outer = Restore(SCOPED.replace(count));
    work()
}

/// Cuts `range` into `parts` at multiples of `unit`, and runs `work` on each, on `threads` threads.
#[inline(always)]
pub(crate) fn for_parts(
    threads: usize,
    parts: usize,
    range: Range<usize>,
    unit: usize,
    work: impl Fn(Range<usize>) + Sync,
) {
    #[inline(never)]
    fn spread(
        threads: usize,
        parts: usize,
        range: Range<usize>,
        unit: usize,
        work: &(dyn Fn(Range<usize>) + Sync),
    ) {
        let parts = parts.min(range.len().div_ceil(unit));
        Pool.run(threads, parts, &|part, _| work(share(range.clone(), unit, parts, part)));
    }
    // Moving `work` here keeps what it captures out of memory on the path of small calls.
    if threads == 1 { work(range) } else { spread(threads, parts, range, unit, &{ work }) }
}

/// Runs `solve` for each of `count` problems, which take so many multiplications in all.
pub fn share_out(count: usize, multiplications: usize, solve: impl Fn(usize) + Sync) {
    // A call costs about as much as this many vector operations, of about four multiplications.
    const CALL: usize = 100;
    let threads = Machine::get()
        .threads_for((multiplications / 4).saturating_add(count.saturating_mul(CALL)));
    // A few large problems do better one after another, each on all the threads.
    let is_few = count < 4 * threads && !count.is_multiple_of(threads);
    if threads == 1 || is_few {
        return (0..count).for_each(solve);
    }
    for_parts(threads, 16 * threads, 0..count, 1, |part| with_threads(1, || part.for_each(&solve)));
}
