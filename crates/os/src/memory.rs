//! Allocations that report a failure instead of aborting.

use std::alloc::{self, Layout};
use std::{hint::black_box, ptr::NonNull};

/// Enough for std to read a small file, or to build a few paths and tables.
pub const SMALL_JOB_BYTES: usize = 64 << 10;

/// Whether `bytes` could be allocated just now. Rare paths ask this before they use parts of std
/// that abort without memory. Another thread may take the memory in between, so paths that run
/// often use `try_reserve` or [`try_box`] instead.
pub fn has_room(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let has_room = probe.try_reserve_exact(bytes).is_ok();
    // The optimiser would otherwise remove the allocation, and assume that it succeeds.
    black_box(&probe);
    has_room
}

/// `Box::new`, or `None` if there is no memory.
pub fn try_box<T>(value: T) -> Option<Box<T>> {
    const { assert!(size_of::<T>() > 0) };
    // SAFETY: the layout is not empty. The new memory has the layout of a `Box<T>`, comes from the
    // global allocator, and holds a `T` before the box takes it.
    unsafe {
        let ptr = NonNull::new(alloc::alloc(Layout::new::<T>()))?.cast::<T>();
        ptr.write(value);
        Some(Box::from_raw(ptr.as_ptr()))
    }
}

/// Where a [`Buffer`] comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// The program's global allocator.
    Heap,
    /// `mmap` on Linux, and the heap elsewhere. Our own threads use it, because the first `malloc`
    /// of a thread makes glibc reserve an arena of 64 MiB.
    Pages,
}

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers are not worth a huge page.
const HUGE_FROM: usize = 128 << 10;

/// Uninitialised memory that starts on a page. On Linux a large one asks for huge pages.
pub struct Buffer {
    ptr: NonNull<u8>,
    layout: Layout,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "there is only the heap"))]
    source: Source,
}

impl Buffer {
    /// At least `bytes`, or `None` if there is no memory.
    pub fn new(bytes: usize, source: Source) -> Option<Self> {
        let align = if bytes >= HUGE_FROM && cfg!(target_os = "linux") { HUGE_PAGE } else { PAGE };
        let layout = Layout::from_size_align(bytes.max(1), align).ok()?.pad_to_align();
        let ptr = match source {
            #[cfg(target_os = "linux")]
            Source::Pages => map(layout)?,
            // SAFETY: the layout is not empty.
            _ => NonNull::new(unsafe { alloc::alloc(layout) })?,
        };
        #[cfg(target_os = "linux")]
        if align == HUGE_PAGE {
            // SAFETY: advice about our own pages, which changes no contents and may be refused.
            unsafe { libc::madvise(ptr.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE) };
        }
        Some(Self { ptr, layout, source })
    }

    /// The address of the first byte.
    #[inline(always)]
    pub fn ptr(&self) -> *mut u8 {
        self.ptr.as_ptr()
    }

    /// The length in bytes.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        #[cfg(target_os = "linux")]
        if self.source == Source::Pages {
            // SAFETY: `map` left exactly these pages mapped, and the buffer owns them.
            unsafe { libc::munmap(self.ptr().cast(), self.bytes()) };
            return;
        }
        // SAFETY: `new` allocated it from the global allocator, with this layout.
        unsafe { alloc::dealloc(self.ptr(), self.layout) };
    }
}

/// Maps pages for `layout`. `mmap` aligns to a page only, so for more than that it maps extra pages
/// and unmaps those before and after the aligned part.
#[cfg(target_os = "linux")]
fn map(layout: Layout) -> Option<NonNull<u8>> {
    let extra = if layout.align() > PAGE { layout.align() } else { 0 };
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping at an address of the kernel's choice. Both ranges that are
    // unmapped lie within it, and outside the part that is returned.
    unsafe {
        let mapped =
            libc::mmap(std::ptr::null_mut(), layout.size() + extra, protection, flags, -1, 0);
        if mapped == libc::MAP_FAILED {
            return None;
        }
        let before = mapped.addr().next_multiple_of(layout.align()) - mapped.addr();
        let aligned = mapped.byte_add(before);
        for (start, len) in [(mapped, before), (aligned.byte_add(layout.size()), extra - before)] {
            if len > 0 {
                libc::munmap(start, len);
            }
        }
        NonNull::new(aligned.cast())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_aligned_and_writable_to_their_end() {
        for source in [Source::Heap, Source::Pages] {
            for (bytes, align) in [(1, PAGE), (PAGE + 1, PAGE), (3 << 20, HUGE_PAGE)] {
                let buffer = Buffer::new(bytes, source).unwrap();
                assert_eq!(buffer.bytes(), bytes.next_multiple_of(align));
                assert!(buffer.ptr().addr().is_multiple_of(align));
                // SAFETY: the buffer has this many bytes.
                unsafe { buffer.ptr().write_bytes(1, buffer.bytes()) };
            }
            assert!(Buffer::new(1 << 60, source).is_none());
        }
    }

    #[test]
    fn there_is_no_room_for_more_than_the_address_space() {
        assert!(has_room(SMALL_JOB_BYTES));
        assert!(!has_room(1 << 60));
    }
}
