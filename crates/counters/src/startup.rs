//! Initialisation, in two stages.
//!
//! 1. When the library is loaded, on Linux, a constructor records the process's origin and
//!    registers the PAPI events.
//! 2. The first BLAS call of a process, or of a forked child, reads `FERROBLAS_PROFILE` and
//!    schedules the report at exit.

use crate::store::{self, Store};
use crate::{exit, origin::origin};
use ferroblas_os::environment::with_path_variable;
use ferroblas_os::memory::{SMALL_JOB_BYTES, has_room};

/// Whether calls are being counted, for whatever reason.
#[inline]
pub fn is_counting() -> bool {
    if store::needs_startup() && start() {
        store::finish_startup();
    }
    store::has_consumer()
}

/// Reads `FERROBLAS_PROFILE`. If it is not set, this allocates nothing, takes no lock of ours and
/// touches no thread-local storage.
///
/// Returns false if the variable is set but there is no memory to start counting. The next call
/// then tries again.
#[cold]
fn start() -> bool {
    // A wasm module has no process, and no exit to report at.
    if cfg!(target_family = "wasm") {
        return true;
    }
    // Without a reference to it, the linker would leave the constructor in the static library.
    #[cfg(target_os = "linux")]
    std::hint::black_box(&CONSTRUCTOR);
    // Where there is no constructor, the origin is recorded now.
    origin();
    with_path_variable(c"FERROBLAS_PROFILE", |value| {
        let Some(value) = value else { return true };
        let has_memory = has_room(SMALL_JOB_BYTES);
        if has_memory {
            Store::with(|store| exit::schedule_report(store, value));
        } else {
            store::add_lost_calls(1);
        }
        has_memory
    })
}

#[cfg(target_os = "linux")]
#[used]
// SAFETY: `.init_array` holds pointers to C functions, which the loader calls before `main`.
// `on_load` is such a function, and does not depend on Rust's runtime having been set up.
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

/// Does the work that cannot wait for the first BLAS call: a program may fork, or initialise PAPI,
/// before it makes one.
#[cfg(target_os = "linux")]
extern "C" fn on_load() {
    origin();
    #[cfg(feature = "papi")]
    if crate::papi::register() {
        Store::with(Store::add_listener);
    }
}
