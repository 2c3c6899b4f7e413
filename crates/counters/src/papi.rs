//! The counts as PAPI's software-defined events.

use crate::{Call, DeviceId};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{mem::transmute_copy, ptr, sync::OnceLock};

/// `PAPI_SDE_RO | PAPI_SDE_DELTA` in sde_lib.h.
const READ_ONLY_DELTA: c_int = 0;
/// `PAPI_SDE_long_long` in sde_lib.h.
const LONG_LONG: c_int = 0;

type Handle = *mut c_void;
type Insert = unsafe extern "C" fn(Handle, usize, usize, *const Key, u32) -> c_int;

/// An element of the counting set. libsde merges equal keys only if their size is a multiple of 8.
#[repr(C)]
#[derive(Default)]
struct Key {
    name: [u8; 16],
    device: [u8; 16],
    options: [u8; 8],
    /// `m`, `n`, `k`, `kl`, `ku` and the batch count.
    sizes: [i64; 6],
}

/// A counting set in libsde, and `papi_sde_counting_set_insert`.
struct CountingSet(Handle, Insert);

// SAFETY: the handle points to libsde's heap memory, which belongs to no thread and is never freed.
unsafe impl Send for CountingSet {}
// SAFETY: the handle is only passed to the insert function, which takes libsde's lock.
unsafe impl Sync for CountingSet {}

static FLOPS: AtomicI64 = AtomicI64::new(0);
static SET: OnceLock<CountingSet> = OnceLock::new();

/// Registers the events, and returns whether that worked. It must run when this library is loaded:
/// PAPI looks for libsde only once, as it initialises, and only among the global symbols.
pub fn register() -> bool {
    let is_registered = create().is_some_and(|set| SET.set(set).is_ok());
    if !is_registered {
        let _ = writeln!(std::io::stderr(), "ferroblas: there are no PAPI events without libsde");
    }
    is_registered
}

/// Looks up a function among the global symbols.
///
/// # Safety
/// `F` is a pointer type that matches the function `name`.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: `name` ends in a NUL, and `F` is a pointer type, so it has the size of `address`.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| transmute_copy(&address))
    }
}

fn create() -> Option<CountingSet> {
    type Name = *const c_char;
    // SAFETY: the signatures are those of sde_lib.h, and the counter is a static `long long`.
    unsafe {
        if function::<*const ()>(c"papi_sde_init").is_none() {
            libc::dlopen(c"libsde.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        }
        let init: unsafe extern "C" fn(Name) -> Handle = function(c"papi_sde_init")?;
        let counter: unsafe extern "C" fn(Handle, Name, c_int, c_int, *mut i64) -> c_int =
            function(c"papi_sde_register_counter")?;
        let counting_set: unsafe extern "C" fn(Handle, Name, *mut Handle) -> c_int =
            function(c"papi_sde_create_counting_set")?;
        let library = init(c"blas".as_ptr());
        let mut set = ptr::null_mut();
        let failed = library.is_null()
            || counter(library, c"flops".as_ptr(), READ_ONLY_DELTA, LONG_LONG, FLOPS.as_ptr()) != 0
            || counting_set(library, c"counter".as_ptr(), &mut set) != 0;
        (!failed).then_some(CountingSet(set, function(c"papi_sde_counting_set_insert")?))
    }
}

/// Adds one call to both events.
pub fn add(device: DeviceId, call: &Call) {
    let Some(&CountingSet(set, insert)) = SET.get() else { return };
    FLOPS.fetch_add(call.cost().flops as i64, Relaxed);
    let sizes = [call.m, call.n, call.k, call.kl, call.ku, call.batch].map(|size| size as i64);
    let mut key = Key { sizes, ..Key::default() };
    // The last byte of each string stays zero.
    let _ = write!(&mut key.name[..15], "{}", call.routine.name(call.element));
    let _ = write!(&mut key.device[..15], "{device}");
    key.options.iter_mut().zip(call.options()).for_each(|(to, (_, letter))| *to = letter as u8);
    // SAFETY: libsde created `set`, and copies `size_of::<Key>()` bytes from `key` before it
    // returns.
    unsafe { insert(set, size_of::<Key>(), size_of::<Key>(), &key, 0) };
}
