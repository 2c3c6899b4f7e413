//! The process's birth and its forks.

use std::{sync::OnceLock, time::Instant, time::SystemTime};

/// The process that loaded this code, and when. A forked child inherits both.
#[derive(Clone, Copy)]
pub struct Birth {
    pub id: u32,
    pub time: SystemTime,
    pub instant: Instant,
}

pub fn birth() -> Birth {
    static BIRTH: OnceLock<Birth> = OnceLock::new();
    // A program may fork before its first call, so this runs when the code is loaded. Where it
    // cannot, the first call stands for the birth.
    #[cfg(target_os = "linux")]
    {
        extern "C" fn on_load() {
            birth();
            #[cfg(feature = "papi")]
            crate::papi::register();
        }
        #[used]
        // SAFETY: the section is a list of functions such as this, which needs nothing set up.
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: extern "C" fn() = on_load;
        // A linker takes from a static library only what is referred to.
        std::hint::black_box(&ON_LOAD);
    }
    *BIRTH.get_or_init(|| Birth {
        id: if cfg!(target_family = "wasm") { 0 } else { std::process::id() },
        time: SystemTime::now(),
        instant: Instant::now(),
    })
}

/// Has `fork` hold the store's lock, so that the child gets it whole and unlocked.
pub fn survive_forks() {
    #[cfg(all(unix, not(target_family = "wasm")))]
    {
        use crate::store::Store;
        use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
        use std::{cell::Cell, mem::ManuallyDrop, sync::MutexGuard};

        static REGISTERED: AtomicBool = AtomicBool::new(false);
        thread_local! {
            static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Store>>>> =
                const { Cell::new(None) };
        }
        extern "C" fn before() {
            // Registering inside a fork would deadlock.
            REGISTERED.store(true, SeqCst);
            HELD.set(HELD.take().or_else(|| Some(ManuallyDrop::new(Store::lock()))));
        }
        extern "C" fn in_parent() {
            drop(HELD.take().map(ManuallyDrop::into_inner));
        }
        extern "C" fn in_child() {
            if let Some(store) = HELD.take() {
                ManuallyDrop::into_inner(store).restart_in_child();
            }
        }
        // The flag is set last: the handlers may run twice, but a lock must not go without them.
        if !REGISTERED.load(SeqCst) {
            // SAFETY: the handlers take no argument, and live as long as the process.
            unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
            REGISTERED.store(true, SeqCst);
        }
    }
}
