//! The shared libraries that the process has loaded. They are found on Linux only.
//!
//! `dlsym(RTLD_DEFAULT, ..)` is not enough to find one. It misses libraries that were loaded with
//! `RTLD_LOCAL`, as those of Python's packages are, and gives only the first of two definitions.

use std::ffi::{CStr, c_void};

/// A library that stays loaded while this exists, or the program itself.
pub struct Library(#[cfg_attr(not(target_os = "linux"), expect(dead_code))] *mut c_void);

#[cfg(target_os = "linux")]
mod platform {
    use super::Library;
    use libc::{RTLD_LAZY, RTLD_NODELETE, RTLD_NOLOAD, c_int, c_void, dl_phdr_info};
    use std::ffi::CStr;

    /// The search for one library's path.
    struct Search {
        /// The libraries still to pass over.
        skip: usize,
        /// A C string once it is found. It is empty for the program itself.
        path: [u8; libc::PATH_MAX as usize],
    }

    unsafe extern "C" fn visit(info: *mut dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a live entry whose name is a C string, and `for_each`'s search.
        let (name, search) =
            unsafe { (CStr::from_ptr((*info).dlpi_name), &mut *search.cast::<Search>()) };
        if search.skip > 0 {
            search.skip -= 1;
            return 0;
        }
        let name = name.to_bytes_with_nul();
        if let Some(room) = search.path.get_mut(..name.len()) {
            room.copy_from_slice(name);
        }
        1
    }

    pub fn for_each(action: &mut dyn FnMut(&Library)) {
        // Calling `dlopen` within `dl_iterate_phdr` can deadlock, so each pass fetches one path.
        for index in 0.. {
            let mut search = Search { skip: index, path: [0; _] };
            // SAFETY: `visit` gets the `Search` that it expects, and leaves a C string in `path`.
            // With `RTLD_NOLOAD`, `dlopen` loads nothing, so no library's code runs.
            unsafe {
                if libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) == 0 {
                    break;
                }
                let path =
                    if search.path[0] == 0 { std::ptr::null() } else { search.path.as_ptr() };
                let handle = libc::dlopen(path.cast(), RTLD_LAZY | RTLD_NOLOAD);
                if !handle.is_null() {
                    action(&Library(handle));
                    libc::dlclose(handle);
                }
            }
        }
        clear_error();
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

    pub fn for_each(_: &mut dyn FnMut(&Library)) {}

    pub fn symbol(_: &Library, _: &CStr) -> *mut c_void {
        std::ptr::null_mut()
    }

    pub fn keep_ours_loaded() {}
}

/// Calls `action` for the program, and then for each library in the order of loading.
pub fn for_each(mut action: impl FnMut(&Library)) {
    platform::for_each(&mut action);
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
