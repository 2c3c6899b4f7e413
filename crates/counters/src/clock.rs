//! A cheap clock for timing calls. It counts ticks, which are converted to time only when a
//! thread's counts are merged into a profile.
//!
//! Reading the system's clock twice would use up most of a counted call's overhead budget. The
//! processor's time-stamp counter (TSC) costs less than half as much, so it is used where possible.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// Reads the TSC, if it is invariant: if it runs at one rate in every power state.
#[inline(always)]
fn invariant_tsc() -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__cpuid, _rdtsc};
        use std::sync::atomic::AtomicU8;
        const UNKNOWN: u8 = u8::MAX;
        /// 1, 0 or `UNKNOWN`.
        static IS_INVARIANT: AtomicU8 = AtomicU8::new(UNKNOWN);
        #[cold]
        fn detect() -> u8 {
            const MAX_EXTENDED_LEAF: u32 = 0x8000_0000;
            const POWER_LEAF: u32 = 0x8000_0007;
            const INVARIANT_TSC: u32 = 1 << 8;
            let has_leaf = __cpuid(MAX_EXTENDED_LEAF).eax >= POWER_LEAF;
            let answer = u8::from(has_leaf && __cpuid(POWER_LEAF).edx & INVARIANT_TSC != 0);
            IS_INVARIANT.store(answer, Relaxed);
            answer
        }
        let cached = IS_INVARIANT.load(Relaxed);
        if cached == 1 || (cached == UNKNOWN && detect() == 1) {
            // SAFETY: every x86-64 processor has `rdtsc`.
            return Some(unsafe { _rdtsc() });
        }
    }
    None
}

/// The system's monotonic clock, in nanoseconds since the library was loaded.
fn nanoseconds() -> u64 {
    // Without WASI there is no clock, so calls are counted and take no time.
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return 0;
    }
    crate::origin::origin().instant.elapsed().as_nanos() as u64
}

/// The current tick count. Only differences between readings have a meaning.
#[inline(always)]
pub fn now() -> u64 {
    invariant_tsc().unwrap_or_else(nanoseconds)
}

/// The length of a tick, in nanoseconds.
pub struct Rate(f64);

impl Rate {
    /// Calibrates the ticks against the system's clock, over the interval since this function was
    /// first called. That first call must be made under the store's lock, before any call is timed.
    ///
    /// Every timed call then lies within the interval, so the error in its time is no larger than
    /// the error of one reading of the two clocks.
    pub fn measure() -> Self {
        static FIRST_TICKS: AtomicU64 = AtomicU64::new(0);
        static FIRST_NANOSECONDS: AtomicU64 = AtomicU64::new(0);
        const ATTEMPTS: usize = 3;
        // Read the system's clock between two tick counts. The attempt whose counts are closest
        // together was interrupted least.
        let read = |_| (now(), nanoseconds(), now());
        let (before, time, after) = (0..ATTEMPTS)
            .map(read)
            .min_by_key(|(before, _, after)| after.wrapping_sub(*before))
            .unwrap_or_default();
        let ticks = before.midpoint(after);
        if FIRST_TICKS.load(Relaxed) == 0 {
            FIRST_TICKS.store(ticks, Relaxed);
            FIRST_NANOSECONDS.store(time, Relaxed);
        }
        let elapsed_ticks = ticks.saturating_sub(FIRST_TICKS.load(Relaxed)) as f64;
        let elapsed_nanoseconds = time.saturating_sub(FIRST_NANOSECONDS.load(Relaxed)) as f64;
        Self(elapsed_nanoseconds / elapsed_ticks.max(1.0))
    }

    pub fn time(&self, ticks: u64) -> Duration {
        Duration::from_nanos((ticks as f64 * self.0) as u64)
    }
}
