//! Working memory, kept by each calling thread from one call to the next.

use std::alloc::{self, Layout};
use std::{cell::Cell, ptr::NonNull};

/// A packed block fills half of L2. On small pages, scattered over physical memory, parts of it
/// evict each other; one huge page maps onto the cache evenly, and takes one TLB entry.
const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers are not worth a huge page.
const HUGE_FROM: usize = 128 << 10;

struct Allocation {
    ptr: NonNull<u8>,
    layout: Layout,
}

impl Allocation {
    fn new(bytes: usize) -> Option<Self> {
        let align = if bytes >= HUGE_FROM && cfg!(target_os = "linux") { HUGE_PAGE } else { 4096 };
        let layout = Layout::from_size_align(bytes.max(1), align).ok()?.pad_to_align();
        // SAFETY: the size is not zero.
        let ptr = NonNull::new(unsafe { alloc::alloc(layout) })?;
        #[cfg(target_os = "linux")]
        if align == HUGE_PAGE {
            // SAFETY: advice about our own pages, which changes no contents and may be refused.
            unsafe { libc::madvise(ptr.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        Some(Self { ptr, layout })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { alloc::dealloc(self.ptr.as_ptr(), self.layout) };
    }
}

thread_local! {
    /// A routine that holds scratch may call another that needs some, so each depth has a buffer.
    static KEPT: [Cell<Option<Allocation>>; 3] = const { [const { Cell::new(None) }; 3] };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Calls `work` with room for `len` uninitialised elements, aligned to a cache line. Returns
/// `None`, without calling it, if there is no memory.
pub fn with<T, R>(len: usize, work: impl FnOnce(*mut T) -> R) -> Option<R> {
    if len == 0 {
        return Some(work(std::ptr::dangling_mut()));
    }
    let (bytes, depth) = (len.checked_mul(size_of::<T>())?, DEPTH.get());
    // While a thread exits its buffers may be gone; then the allocation lasts for this call only.
    let swap = |new| KEPT.try_with(|kept| kept.get(depth)?.replace(new)).ok().flatten();
    let kept = swap(None).filter(|kept: &Allocation| kept.layout.size() >= bytes);
    let allocation = kept.or_else(|| Allocation::new(bytes))?;
    DEPTH.set(depth + 1);
    let result = work(allocation.ptr.as_ptr().cast());
    DEPTH.set(depth);
    swap(Some(allocation));
    Some(result)
}
