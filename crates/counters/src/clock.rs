//! A clock that is quick to read. Its ticks become times only when counts are gathered.
//!
//! Two readings of the system's clock take most of what a counted call may cost, and the
//! processor's time-stamp counter less than half of that.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The time-stamp counter, if it runs at one rate in every state of the processor.
#[inline(always)]
fn time_stamp() -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__cpuid, _rdtsc};
        use std::sync::atomic::AtomicU8;
        static IS_INVARIANT: AtomicU8 = AtomicU8::new(u8::MAX);
        #[cold]
        fn ask() -> u8 {
            let has_leaf = __cpuid(0x8000_0000).eax >= 0x8000_0007;
            let answer = u8::from(has_leaf && __cpuid(0x8000_0007).edx & 1 << 8 != 0);
            IS_INVARIANT.store(answer, Relaxed);
            answer
        }
        let known = IS_INVARIANT.load(Relaxed);
        if known == 1 || (known == u8::MAX && ask() == 1) {
            // SAFETY: every x86-64 processor has the instruction.
            return Some(unsafe { _rdtsc() });
        }
    }
    None
}

fn nanoseconds() -> u64 {
    // Without WASI there is no clock, so calls are counted and take no time.
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return 0;
    }
    crate::process::birth().instant.elapsed().as_nanos() as u64
}

/// The ticks since some moment.
#[inline(always)]
pub fn now() -> u64 {
    time_stamp().unwrap_or_else(nanoseconds)
}

/// The length of a tick.
pub struct Rate(f64);

impl Rate {
    /// Measures the rate since the first time that this was called, which must have been before
    /// any ticks were counted, under the store's lock. No call is longer than that span, so none
    /// is off by more than a reading of the clocks is.
    pub fn measure() -> Self {
        static FIRST: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
        // Of a few readings, the one that was interrupted least.
        let read = |_| (now(), nanoseconds(), now());
        let (before, time, after) =
            (0..3).map(read).min_by_key(|(a, _, b)| b.wrapping_sub(*a)).unwrap_or_default();
        let ticks = before.midpoint(after);
        if FIRST[0].load(Relaxed) == 0 {
            FIRST.iter().zip([ticks, time]).for_each(|(first, value)| first.store(value, Relaxed));
        }
        let since = |at: usize, value: u64| value.saturating_sub(FIRST[at].load(Relaxed)) as f64;
        Self(since(1, time) / since(0, ticks).max(1.0))
    }

    pub fn time(&self, ticks: u64) -> Duration {
        Duration::from_nanos((ticks as f64 * self.0) as u64)
    }
}
