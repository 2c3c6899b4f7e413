//! Which process loaded this library, and when.

use std::{sync::OnceLock, time::Instant, time::SystemTime};

/// The process that loaded this library, and the time of loading. A forked child inherits its
/// parent's `Origin`, so it can tell that it is a child by comparing `pid` with its own.
#[derive(Clone, Copy)]
pub struct Origin {
    pub pid: u32,
    /// Wall-clock time, to compare with the modification times of files.
    pub time: SystemTime,
    /// Monotonic time, which is the zero of the fallback clock.
    pub instant: Instant,
}

/// Returns the origin, which the first call of this function records. On Linux that call comes from
/// the library's constructor, in the `startup` module. Elsewhere it comes from the first BLAS call.
pub fn origin() -> Origin {
    static ORIGIN: OnceLock<Origin> = OnceLock::new();
    *ORIGIN.get_or_init(|| Origin {
        pid: if cfg!(target_family = "wasm") { 0 } else { std::process::id() },
        time: SystemTime::now(),
        instant: Instant::now(),
    })
}
