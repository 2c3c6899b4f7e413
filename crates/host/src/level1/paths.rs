//! The three ways that a Level 1 call may go: a loop in the routine itself for a tiny vector, one
//! call of a kernel for a short one, and runs and threads for a long one.
//!
//! A short call takes about five nanoseconds, so every saved register counts. That is why the code
//! for long calls, and for calls that the counters record, is a second copy out of line.

use crate::{machine::Machine, threads::for_parts};
use ferroblas_kernel::internal::{StridedVec, in_runs, opaque_address, share};
use ferroblas_types::Scalar;
use std::{mem::MaybeUninit, ops::Range};

/// A vector of up to this length is summed in one run, whatever its type and stride.
pub const ONE_RUN: usize = 4 << 10;
/// No shorter vector is worth a second thread.
const MIN_SHARED: usize = 16 << 10;
/// The most entries for which a loop in the routine is quicker than a call of a kernel, on Zen 3.
const TINY: usize = 12;
/// The same, if the kernel would do several operations on each entry in whole vectors.
const TINY_IF_VECTORISED: usize = 7;

/// Evaluates `$body`, the work of a call on vectors of `$n` entries, and records the call.
macro_rules! recorded {
    ($n:expr, ($($description:tt)+), |$machine:ident| $body:expr) => {{
        use $crate::level1::paths::{ONE_RUN, cold, inline};
        let is_plain = $n <= ONE_RUN && !ferroblas_counters::internal::may_be_counting();
        match Machine::usual() {
            Some($machine) if is_plain => inline(#[inline(always)] move || $body),
            _ => cold(move || {
                let _call = ferroblas_counters::record!($($description)+);
                let $machine = Machine::get();
                $body
            }),
        }
    }};
}
pub(crate) use recorded;

/// Gives a `return` in `work` the same meaning as with [`cold`].
#[inline(always)]
pub fn inline<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Keeps `work` out of the way of short calls.
#[cold]
#[inline(never)]
pub fn cold<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(always)]
pub fn is_tiny(machine: Machine, n: usize) -> bool {
    n <= TINY && machine.has_real_blocks()
}

/// As [`is_tiny`], for a routine with more than one operation on each entry.
#[inline(always)]
pub fn is_tiny_for_its_work(machine: Machine, n: usize, stride: isize) -> bool {
    is_tiny(machine, n) && (n <= TINY_IF_VECTORISED || stride != 1)
}

/// Calls `step` with the addresses of each entry of `vectors`, in a loop that the compiler leaves
/// as it is. Its vectorised forms take longer to start than a tiny vector takes in all.
#[inline(always)]
pub fn for_entries<T: Scalar, const N: usize>(
    n: usize,
    mut vectors: [StridedVec<T>; N],
    mut step: impl FnMut([*mut T; N]),
) {
    for _ in 0..n / 2 {
        step(vectors.map(|vector| vector.ptr));
        step(vectors.map(|vector| vector.at(1)));
        vectors.iter_mut().for_each(|vector| vector.ptr = opaque_address(vector.at(2)));
    }
    if n % 2 == 1 {
        step(vectors.map(|vector| vector.ptr));
    }
}

/// Divides an elementwise operation among the threads, as calls of `work(start, len)` that cover
/// `0..n` once. `vectors` are those that it passes over.
#[inline(always)]
pub fn elementwise<T: Scalar, const N: usize>(
    machine: Machine,
    n: usize,
    vectors: [StridedVec<T>; N],
    work: impl Fn(usize, usize) + Sync,
) {
    if n < MIN_SHARED && machine.has_real_blocks() {
        return work(0, n);
    }
    // A strided entry brings its gap into the cache too, up to a whole line.
    let room = |vector: StridedVec<T>| vector.stride.unsigned_abs().clamp(1, 64 / size_of::<T>());
    let threads = machine.threads_to_pass::<T>(n.saturating_mul(vectors.map(room).iter().sum()));
    let part = |part: Range<usize>| work(part.start, part.end - part.start);
    for_parts(threads, threads, 0..n, machine.block(256), part);
}

/// Reduces `n` entries: `part` makes a value of a range of at most `run` entries, and `merge` joins
/// two in order. The ranges depend on `n` and `run` alone, so the result does not depend on the
/// threads.
#[inline(always)]
pub fn reduce<T: Scalar, V: Copy>(
    machine: Machine,
    n: usize,
    run: usize,
    part: impl Fn(Range<usize>) -> V + Sync,
    merge: fn(V, V) -> V,
) -> V {
    const PART_BYTES: usize = 256 << 10;
    /// Their values take up to 16 KiB of the stack.
    const MAX_PARTS: usize = 1024;
    if n <= ONE_RUN && machine.has_real_blocks() {
        return part(0..n);
    }
    cold(move || {
        let value_of = |range| in_runs(range, machine.block(run), &part, merge);
        let least = machine.block(PART_BYTES / size_of::<T>());
        if n < 2 * least {
            return value_of(0..n);
        }
        let parts = (n / least).min(MAX_PARTS);
        let mut values = [MaybeUninit::<V>::uninit(); MAX_PARTS];
        let slots = StridedVec::contiguous(values.as_mut_ptr());
        // Each thread takes adjacent parts, so that its prefetcher runs on from one to the next.
        let threads = machine.threads_to_pass::<T>(n);
        for_parts(threads, 4 * threads, 0..parts, 1, |indices| {
            for index in indices {
                let value = value_of(share(0..n, machine.block(256), parts, index));
                // SAFETY: `index` is under `MAX_PARTS`, and no other task has it.
                unsafe { slots.at(index).write(MaybeUninit::new(value)) };
            }
        });
        // SAFETY: each of the first `parts` values has been written.
        in_runs(0..parts, 1, &|one| unsafe { values[one.start].assume_init() }, merge)
    })
}
