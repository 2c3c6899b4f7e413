//! The primitives that the pool's protocol runs on. Its model has loom's instead.

use std::time::{Duration, Instant};

pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};
pub use std::sync::{Condvar, Mutex};

/// How long a thread spins before it sleeps. Waking one takes tens of microseconds, so this covers
/// the gaps between a factorisation's calls and still leaves an idle pool using no CPU.
const SPIN_TIME: Duration = Duration::from_micros(300);
/// The polls between two looks at the clock.
const POLLS: usize = 128;

/// Polls `is_ready` for a short while, and returns whether it came true.
pub fn spin(is_ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..POLLS {
            if is_ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
            return false;
        }
        // With more threads than cores, the thread that is awaited may need this core.
        std::thread::yield_now();
    }
}
