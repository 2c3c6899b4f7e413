//! The counts as PAPI's software-defined events.

use crate::{Call, DeviceId, store::Store};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{mem::transmute_copy, ptr, sync::OnceLock};

/// `PAPI_SDE_RO | PAPI_SDE_DELTA`, and `PAPI_SDE_long_long`.
const READ_ONLY_DELTA: c_int = 0;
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
    /// m, n, k, kl, ku and the batch's size.
    sizes: [i64; 6],
}

struct Set(Handle, Insert);

// SAFETY: libsde locks its sets.
unsafe impl Send for Set {}
// SAFETY: as above.
unsafe impl Sync for Set {}

static FLOPS: AtomicI64 = AtomicI64::new(0);
static SET: OnceLock<Set> = OnceLock::new();

/// Runs when this code is loaded, because PAPI looks for libsde once, as it starts, and only among
/// the global symbols.
pub fn register() {
    if create().is_some_and(|set| SET.set(set).is_ok()) {
        Store::with(Store::add_listener);
    } else {
        let _ = writeln!(std::io::stderr(), "ferroblas: there are no PAPI events without libsde");
    }
}

/// # Safety
/// `F` is the type of a pointer to the function.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: a C string, and the caller's promise.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| transmute_copy(&address))
    }
}

fn create() -> Option<Set> {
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
        let (library, mut set) = (init(c"blas".as_ptr()), ptr::null_mut());
        let failed = library.is_null()
            || counter(library, c"flops".as_ptr(), READ_ONLY_DELTA, LONG_LONG, FLOPS.as_ptr()) != 0
            || counting_set(library, c"counter".as_ptr(), &mut set) != 0;
        (!failed).then_some(Set(set, function(c"papi_sde_counting_set_insert")?))
    }
}

pub fn add(device: DeviceId, call: &Call) {
    let Some(&Set(set, insert)) = SET.get() else { return };
    FLOPS.fetch_add(call.cost().flops as i64, Relaxed);
    let sizes = [call.m, call.n, call.k, call.kl, call.ku, call.batch].map(|size| size as i64);
    let mut key = Key { sizes, ..Key::default() };
    // The last byte of each string stays zero.
    let _ = write!(&mut key.name[..15], "{}", call.routine.name(call.element));
    let _ = write!(&mut key.device[..15], "{device}");
    key.options.iter_mut().zip(call.options()).for_each(|(to, (_, letter))| *to = letter as u8);
    // SAFETY: a set that libsde made, and a key of the size given, which it copies.
    unsafe { insert(set, size_of::<Key>(), size_of::<Key>(), &key, 0) };
}
