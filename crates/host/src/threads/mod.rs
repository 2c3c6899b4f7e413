//! How many threads a routine may use, and the pool that provides them.

mod context;
mod float_mode;
mod groups;
#[cfg_attr(feature = "rayon", path = "rayon.rs")]
mod pool;

pub use pool::{Pool, require_a_worker};

use crate::{environment, machine::Machine};
use ferroblas_kernel::internal::{Workers, share};
use ferroblas_os::{ThreadKey, affinity, topology};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// More than any machine has for one product; it bounds the cost of a mistaken setting.
const MAX_THREADS: usize = 1024;

/// The counts of [`with_threads`], of [`set_threads`] and of the environment. In each, zero defers
/// to the next. The first is stored as the address of a pointer.
static SCOPED: ThreadKey = ThreadKey::new(None);
static GLOBAL: AtomicUsize = AtomicUsize::new(0);
static DEFAULT: AtomicUsize = AtomicUsize::new(0);

/// The most threads that a routine called from this thread may use, this one included. Small work
/// uses fewer, and so does a call made while another has the pool.
///
/// It is the first of these that is set:
/// 1. the count of the innermost [`with_threads`];
/// 2. that of [`set_threads`];
/// 3. `FERROBLAS_NUM_THREADS`;
/// 4. `OMP_NUM_THREADS`;
/// 5. the least of `OPENBLAS_NUM_THREADS`, `MKL_NUM_THREADS` and `BLIS_NUM_THREADS`;
/// 6. the number of cores that the main thread's affinity and the cgroup quota allow. If OpenMP has
///    bound the main thread to its first place, the cores of all its places count.
///
/// With the `rayon` feature it is at most the current pool's size.
#[inline]
pub fn threads() -> usize {
    let counts = [SCOPED.get().addr(), GLOBAL.load(Relaxed), DEFAULT.load(Relaxed)];
    let count = counts.into_iter().find(|&count| count > 0).unwrap_or_else(find_default);
    #[cfg(feature = "rayon")]
    let count = count.min(rayon::current_num_threads());
    count.min(MAX_THREADS)
}

/// Without the memory to find the default, this call has one thread and the next tries again.
#[cold]
fn find_default() -> usize {
    let found = environment::threads().or_else(affinity::parallelism);
    found.inspect(|&count| DEFAULT.store(count, Relaxed)).unwrap_or(1)
}

/// Sets [`threads`] for the whole process. Zero restores the default and finds it anew, so that the
/// count and the workers follow a change in the main thread's affinity.
pub fn set_threads(count: usize) {
    GLOBAL.store(count, Relaxed);
    if count == 0 {
        DEFAULT.store(0, Relaxed);
        topology::forget();
        pool::refresh_affinity();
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
    fn set_scoped(count: usize) {
        // SAFETY: the key has no destructor, so its value is never used as a pointer.
        unsafe { SCOPED.set(std::ptr::without_provenance_mut(count)) };
    }
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            set_scoped(self.0);
        }
    }
    let _outer = Restore(SCOPED.get().addr());
    set_scoped(count);
    work()
}

/// Cuts `range` into `parts` at multiples of `unit`, and runs `work` on each, on `threads` threads.
#[inline(always)]
pub fn for_parts(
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
    // `work` is moved before its address is taken, so that on one thread its captures stay in
    // registers.
    if threads == 1 { work(range) } else { spread(threads, parts, range, unit, &{ work }) }
}

/// Runs `solve` for each of `count` problems, which together take `multiplications`.
pub fn share_out(count: usize, multiplications: usize, solve: impl Fn(usize) + Sync) {
    // The overhead of one call, in vector operations. One of those does about four multiplications.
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
