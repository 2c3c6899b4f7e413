//! Environment variables.

use std::ffi::{CStr, OsStr};
use std::path::PathBuf;

/// Calls `read` with the value of a variable, or `None` if it is unset. On Unix this allocates
/// nothing.
pub fn with_variable<R>(name: &CStr, read: impl FnOnce(Option<&OsStr>) -> R) -> R {
    #[cfg(unix)]
    {
        use std::os::unix::ffi::OsStrExt;
        // SAFETY: `getenv` takes and returns C strings. Whoever changes the environment must make
        // sure that no other thread reads it meanwhile, in Rust as in C.
        let value = unsafe { libc::getenv(name.as_ptr()).as_ref().map(|it| CStr::from_ptr(it)) };
        read(value.map(|value| OsStr::from_bytes(value.to_bytes())))
    }
    #[cfg(not(unix))]
    read(std::env::var_os(&*name.to_string_lossy()).as_deref())
}

/// As [`with_variable`], for one that names a file to write or a library to load. An empty value
/// counts as unset. So does any value in a setuid or setgid program, whose environment comes from
/// a user with fewer rights than the program has.
pub fn with_path_variable<R>(name: &CStr, read: impl FnOnce(Option<&OsStr>) -> R) -> R {
    with_variable(name, |value| read(value.filter(|value| !value.is_empty() && !is_privileged())))
}

/// A copy of the path that [`with_path_variable`] finds.
pub fn path_variable(name: &CStr) -> Option<PathBuf> {
    with_path_variable(name, |value| value.map(PathBuf::from))
}

/// Whether the program gained rights when it started: by setuid, setgid or file capabilities.
fn is_privileged() -> bool {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    // SAFETY: `getauxval` takes any number, and only reads what the kernel passed to the process.
    return unsafe { libc::getauxval(libc::AT_SECURE) != 0 };
    #[cfg(all(unix, not(any(target_os = "linux", target_os = "android"))))]
    // SAFETY: these take no argument, and cannot fail.
    return unsafe { libc::getuid() != libc::geteuid() || libc::getgid() != libc::getegid() };
    #[cfg(not(unix))]
    false
}
