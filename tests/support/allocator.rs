//! The tests' global allocator, which counts a thread's allocations and can make them fail.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static BYTES: Cell<usize> = const { Cell::new(0) };
    static REFUSES: Cell<bool> = const { Cell::new(false) };
}

struct Watching;

// SAFETY: it passes everything on to the system's allocator, or reports failure.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get().wrapping_add(layout.size()));
        // SAFETY: `GlobalAlloc::alloc` is never given an empty layout.
        if REFUSES.get() { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        // SAFETY: every block came from the system's allocator, with this layout.
        unsafe { System.dealloc(ptr, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

/// The bytes that this thread asks for during `work`.
pub fn allocated(work: impl FnOnce()) -> usize {
    let before = BYTES.get();
    work();
    BYTES.get() - before
}

/// Runs `work` with every allocation of this thread failing.
pub fn without_memory<R>(work: impl FnOnce() -> R) -> R {
    refusing_if(true, work)
}

#[inline(always)]
pub(crate) fn refusing_if<R>(refuses: bool, work: impl FnOnce() -> R) -> R {
    let before = REFUSES.replace(refuses);
    let result = work();
    REFUSES.set(before);
    result
}
