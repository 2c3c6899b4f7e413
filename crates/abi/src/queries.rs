//! The functions that tell a program about the library: its version, and what it has counted.

use ferroblas_counters::internal::Scope;
use std::ffi::{CString, c_char};

#[unsafe(no_mangle)]
extern "C" fn ferroblas_get_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Starts counting the calls of all threads.
#[unsafe(no_mangle)]
extern "C" fn ferroblas_profile_open() -> Box<Scope> {
    Box::new(Scope::open())
}

/// Stops counting, and lends `receive` the profile as JSON and as a table.
#[unsafe(no_mangle)]
extern "C" fn ferroblas_profile_close(
    scope: Box<Scope>,
    receive: extern "C" fn(*const c_char, *const c_char),
) {
    let mut profile = scope.close();
    profile.note_loaded_libraries();
    let [json, table] =
        [profile.to_json(), profile.to_string()].map(|text| CString::new(text).unwrap_or_default());
    receive(json.as_ptr(), table.as_ptr());
}
