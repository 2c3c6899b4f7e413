//! The shared libraries that the process has loaded. They are found on Linux only.
//!
//! `dlsym(RTLD_DEFAULT, ..)` is not enough to find one. It misses libraries that were loaded with
//! `RTLD_LOCAL`, as those of Python's packages are, and gives only the first of two definitions.

use std::ffi::{CStr, c_void};

/// A library that stays loaded while this exists.
pub struct Library(#[cfg_attr(not(target_os = "linux"), expect(dead_code))] *mut c_void);

#[cfg(target_os = "linux")]
mod platform {
    use super::Library;
    use crate::memory::{SMALL_JOB_BYTES, has_room};
    use libc::{RTLD_LAZY, RTLD_NODELETE, RTLD_NOLOAD, c_void};
    use std::ffi::{CStr, CString, OsStr};
    use std::fs::File;
    use std::io::{BufRead, BufReader};
    use std::{os::unix::ffi::OsStrExt, path::PathBuf};

    /// The path in a line of `/proc/self/maps`, if the line maps code from a file.
    fn code_path(line: &[u8]) -> Option<&[u8]> {
        let permissions = line.split(|&byte| byte == b' ').nth(1)?;
        let start = line.iter().position(|&byte| byte == b'/')?;
        permissions.contains(&b'x').then(|| &line[start..])
    }

    /// The paths of the loaded libraries whose file names start with one of `prefixes`.
    // The list comes from the kernel. `dl_iterate_phdr` would hang in a forked child if another
    // thread held its lock at the fork.
    fn paths(prefixes: &[&str]) -> impl Iterator<Item = CString> {
        let maps = has_room(SMALL_JOB_BYTES).then(|| File::open("/proc/self/maps").ok()).flatten();
        let is_wanted = move |path: &&[u8]| {
            let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
            prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        };
        let lines = maps.into_iter().flat_map(|maps| BufReader::new(maps).split(b'\n'));
        lines
            .map_while(Result::ok)
            .filter_map(move |line| CString::new(code_path(&line).filter(is_wanted)?).ok())
    }

    pub fn is_loaded(prefix: &str) -> bool {
        paths(&[prefix]).next().is_some()
    }

    pub fn for_each(prefixes: &[&str], action: &mut dyn FnMut(&Library)) {
        for path in paths(prefixes) {
            // SAFETY: the path is a C string, and `RTLD_NOLOAD` loads nothing new. The handle is
            // closed only after its last use.
            unsafe {
                let handle = libc::dlopen(path.as_ptr(), RTLD_LAZY | RTLD_NOLOAD);
                if !handle.is_null() {
                    action(&Library(handle));
                    libc::dlclose(handle);
                }
            }
        }
        clear_error();
    }

    pub fn other_definition(names: &[CString]) -> Option<(*mut c_void, Library)> {
        let ours = owner(keep_ours_loaded as *const c_void)?.dli_fbase;
        let is_other =
            |address: &*mut c_void| owner(*address).is_some_and(|it| it.dli_fbase != ours);
        let first_in =
            |library: &Library| names.iter().map(|name| symbol(library, name)).find(is_other);
        let mut found = first_in(&Library(libc::RTLD_NEXT));
        if found.is_none() {
            for_each(&[""], &mut |library| found = found.or_else(|| first_in(library)));
        }
        let path = owner(found?)?.dli_fname;
        // SAFETY: the path is the loader's own C string, and `RTLD_NOLOAD` loads nothing.
        let handle = unsafe { libc::dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) };
        clear_error();
        Some((found?, Library(handle)))
    }

    pub fn symbol(library: &Library, name: &CStr) -> *mut c_void {
        // SAFETY: an open handle and a C string.
        unsafe { libc::dlsym(library.0, name.as_ptr()) }
    }

    fn owner(address: *const c_void) -> Option<libc::Dl_info> {
        let mut info = std::mem::MaybeUninit::uninit();
        // SAFETY: `dladdr` takes any address, and fills `info` in when it returns other than zero.
        unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
    }

    pub fn path_of(address: *const c_void) -> Option<PathBuf> {
        // SAFETY: the name is the loader's own C string, which lasts while the library is loaded.
        let name = unsafe { CStr::from_ptr(owner(address)?.dli_fname.as_ref()?) };
        Some(OsStr::from_bytes(name.to_bytes()).into())
    }

    pub fn keep_ours_loaded() {
        let Some(ours) = owner(keep_ours_loaded as *const c_void) else { return };
        // SAFETY: `getauxval` takes any number.
        let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) } as *const c_void;
        if owner(program_headers).is_none_or(|program| program.dli_fbase != ours.dli_fbase) {
            // SAFETY: the path is the loader's own C string, and `RTLD_NOLOAD` loads nothing.
            unsafe { libc::dlopen(ours.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) };
            clear_error();
        }
    }

    /// The program's next `dlerror` must not report a symbol that we looked for.
    fn clear_error() {
        // SAFETY: it takes no argument, and its result is not used.
        unsafe { libc::dlerror() };
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::{CStr, Library, c_void};

    pub fn for_each(_: &[&str], _: &mut dyn FnMut(&Library)) {}

    pub fn is_loaded(_: &str) -> bool {
        false
    }

    pub fn other_definition(_: &[std::ffi::CString]) -> Option<(*mut c_void, Library)> {
        None
    }

    pub fn symbol(_: &Library, _: &CStr) -> *mut c_void {
        std::ptr::null_mut()
    }

    pub fn path_of(_: *const c_void) -> Option<std::path::PathBuf> {
        None
    }

    pub fn keep_ours_loaded() {}
}

/// Calls `action` for each loaded library whose file name starts with one of `prefixes`.
///
/// No other library is opened, because opening one runs its constructors if they have not run yet.
/// From within another library's constructor, that would run them too early.
pub fn for_each(prefixes: &[&str], mut action: impl FnMut(&Library)) {
    platform::for_each(prefixes, &mut action);
}

/// Whether a library is loaded whose file name starts with `prefix`.
pub fn is_loaded(prefix: &str) -> bool {
    platform::is_loaded(prefix)
}

/// The function with one of `names` that a library other than ours defines, and that library, which
/// then stays loaded. The loader's next definition is preferred to one of a library that was loaded
/// with `RTLD_LOCAL`.
pub fn other_definition(names: &[std::ffi::CString]) -> Option<(*mut c_void, Library)> {
    platform::other_definition(names)
}

/// The file of the library that has `address`.
pub fn path_of(address: *const c_void) -> Option<std::path::PathBuf> {
    platform::path_of(address)
}

/// Makes `dlclose` leave the library that holds this code in place. Our threads, and the
/// destructors of our thread keys, outlive the program's handle to it.
pub fn keep_ours_loaded() {
    platform::keep_ours_loaded();
}

impl Library {
    /// A function of this library, or of one that it depends on.
    ///
    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*const c_void>()) };
        let address = platform::symbol(self, name);
        // SAFETY: the address is that of the function, whose pointer type the caller has given.
        (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
    }
}
