//! OpenBLAS's thread functions, which programs call to limit the threads of their BLAS.
//!
//! They are weak symbols in the static library, so a program that also links OpenBLAS's archive,
//! or defines them itself, gets that definition instead.

use ferroblas_os::{ThreadKey, libraries};
use std::{ffi::c_int, ptr};

/// Sets our thread count. A count under 1 restores our default.
///
/// The call is forwarded to a real OpenBLAS if one is loaded too. A program may be using it for
/// LAPACK, and our definition of this symbol hides OpenBLAS's.
#[unsafe(no_mangle)]
extern "C" fn openblas_set_num_threads(count: c_int) {
    /// Non-null while this thread is forwarding a call. If we are installed under OpenBLAS's file
    /// name, the search finds this function too, which must then not forward again.
    static IS_FORWARDING: ThreadKey = ThreadKey::new(None);

    ferroblas_host::set_threads(count.try_into().unwrap_or(0));
    // SAFETY: the key has no destructor, so its value is never dereferenced. OpenBLAS declares the
    // function as `void openblas_set_num_threads(int)`.
    unsafe {
        if IS_FORWARDING.get().is_null() && IS_FORWARDING.set(ptr::dangling_mut()) {
            libraries::for_each(&["libopenblas"], |library| {
                if let Some(set) =
                    library.function::<extern "C" fn(c_int)>(c"openblas_set_num_threads")
                {
                    set(count);
                }
            });
            IS_FORWARDING.set(ptr::null_mut());
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn openblas_get_num_threads() -> c_int {
    // The count is at most 1,024.
    ferroblas_host::threads() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn openblas_set_num_threads_(count: &c_int) {
    openblas_set_num_threads(*count);
}

#[unsafe(no_mangle)]
extern "C" fn openblas_get_num_threads_() -> c_int {
    openblas_get_num_threads()
}
