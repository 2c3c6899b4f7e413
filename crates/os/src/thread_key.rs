//! Thread-local storage through pthread keys.

use std::ffi::c_void;

/// Called when a thread exits, with its value of a key, unless that is null.
type Destructor = unsafe extern "C" fn(*mut c_void);

/// One pointer for each thread, which is null at first.
///
/// `thread_local!` will not do on the path of a BLAS call, for two reasons. In a library loaded by
/// `dlopen`, a thread's first access allocates, and glibc aborts if that fails. And a destructor
/// never runs if the first access comes from a pthread key's destructor, so the value leaks.
pub struct ThreadKey {
    /// The pthread key plus one, or zero until it is created.
    #[cfg(unix)]
    key: std::sync::atomic::AtomicUsize,
    destructor: Option<Destructor>,
}

#[cfg(unix)]
mod platform {
    use super::{Destructor, ThreadKey};
    use libc::{c_void, pthread_key_t};
    use std::sync::atomic::{AtomicUsize, Ordering::AcqRel, Ordering::Acquire};

    impl ThreadKey {
        /// A key that no thread has set.
        pub const fn new(destructor: Option<Destructor>) -> Self {
            Self { key: AtomicUsize::new(0), destructor }
        }

        #[inline]
        fn existing_key(&self) -> Option<pthread_key_t> {
            self.key.load(Acquire).checked_sub(1).map(|key| key as pthread_key_t)
        }

        /// It takes no lock, which a forked child could find held.
        #[cold]
        fn create_key(&self) -> Option<pthread_key_t> {
            if self.destructor.is_some() {
                crate::libraries::keep_ours_loaded();
            }
            let mut key = 0;
            // SAFETY: `key` is writable. It is deleted only if another thread has published its
            // own key first, and then no thread has used it.
            unsafe {
                if libc::pthread_key_create(&mut key, self.destructor) == 0
                    && self.key.compare_exchange(0, key as usize + 1, AcqRel, Acquire).is_err()
                {
                    libc::pthread_key_delete(key);
                }
            }
            self.existing_key()
        }

        /// This thread's value.
        #[inline]
        pub fn get(&'static self) -> *mut c_void {
            // SAFETY: a published key is never deleted.
            let value = |key| unsafe { libc::pthread_getspecific(key) };
            self.existing_key().map_or(std::ptr::null_mut(), value)
        }

        /// Sets this thread's value. Returns false if the system is out of keys or of memory.
        ///
        /// # Safety
        /// The destructor may be called with `value` when this thread exits.
        pub unsafe fn set(&'static self, value: *mut c_void) -> bool {
            let key = self.existing_key().or_else(|| self.create_key());
            // SAFETY: a published key is never deleted, and the caller vouches for the value.
            key.is_some_and(|key| unsafe { libc::pthread_setspecific(key, value) } == 0)
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use super::{Destructor, ThreadKey};
    use std::{cell::RefCell, ffi::c_void, ptr};

    /// A thread's value of a key.
    struct Entry(&'static ThreadKey, *mut c_void);

    impl Drop for Entry {
        fn drop(&mut self) {
            if let Some(destructor) = self.0.destructor.filter(|_| !self.1.is_null()) {
                // SAFETY: whoever set the value allowed this call at the thread's exit.
                unsafe { destructor(self.1) };
            }
        }
    }

    thread_local! {
        static ENTRIES: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
    }

    impl ThreadKey {
        /// A key that no thread has set.
        pub const fn new(destructor: Option<Destructor>) -> Self {
            Self { destructor }
        }

        /// This thread's value.
        pub fn get(&'static self) -> *mut c_void {
            let find = |entries: &RefCell<Vec<Entry>>| {
                entries.borrow().iter().find(|entry| ptr::eq(entry.0, self)).map(|entry| entry.1)
            };
            ENTRIES.try_with(find).ok().flatten().unwrap_or(ptr::null_mut())
        }

        /// Sets this thread's value. Returns false if the thread is exiting.
        ///
        /// # Safety
        /// The destructor may be called with `value` when this thread exits.
        pub unsafe fn set(&'static self, value: *mut c_void) -> bool {
            let store = |entries: &RefCell<Vec<Entry>>| {
                let mut entries = entries.borrow_mut();
                match entries.iter_mut().find(|entry| ptr::eq(entry.0, self)) {
                    Some(entry) => entry.1 = value,
                    None => entries.push(Entry(self, value)),
                }
            };
            ENTRIES.try_with(store).is_ok()
        }
    }
}
