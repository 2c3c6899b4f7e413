//! Working memory, kept by each calling thread from one call to the next.

use ferroblas_types::{Result, internal::memory_error};
use std::alloc::{self, Layout};
use std::{cell::Cell, ptr::NonNull};

/// A packed block fills half of L2. On small pages, scattered over physical memory, parts of it
/// evict each other; one huge page maps onto the cache evenly, and takes one TLB entry.
const HUGE_PAGE: usize = 2 << 20;
/// Smaller buffers are not worth a huge page.
const HUGE_FROM: usize = 128 << 10;
/// Room for the blocks of a product on a hundred threads. A larger buffer is the copy of a long
/// vector, and is freed at once.
const KEPT_UP_TO: usize = 128 << 20;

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
    /// A routine may hold several loans, and call another that needs one.
    static KEPT: [Cell<Option<Allocation>>; 4] = const { [const { Cell::new(None) }; 4] };
}

/// Uninitialised memory, aligned to a cache line, that goes back to this thread's store when
/// dropped.
pub struct Loan(Option<Allocation>);

impl Loan {
    /// Room for `len` elements. An empty loan costs nothing.
    #[inline(always)]
    pub fn new<T>(len: usize) -> Result<Self> {
        if len == 0 { Ok(Self(None)) } else { Self::take(len.saturating_mul(size_of::<T>())) }
    }

    /// Takes the smallest kept buffer that will do, or else replaces the largest. While a thread
    /// exits its store may be gone; then the allocation lasts for this call only.
    #[inline(never)]
    fn take(bytes: usize) -> Result<Self> {
        let best = |kept: &[Cell<Option<Allocation>>; 4]| {
            let rank = |slot: &&Cell<Option<Allocation>>| {
                let buffer = slot.take();
                let size = buffer.as_ref().map_or(0, |buffer| buffer.layout.size());
                slot.set(buffer);
                (size < bytes, size.abs_diff(bytes))
            };
            kept.iter().min_by_key(rank)?.take()
        };
        let kept = KEPT.try_with(best).ok().flatten().filter(|kept| kept.layout.size() >= bytes);
        let allocation = kept.or_else(|| Allocation::new(bytes)).ok_or(memory_error(bytes))?;
        Ok(Self(Some(allocation)))
    }

    #[inline(always)]
    pub fn ptr<T>(&self) -> *mut T {
        self.0
            .as_ref()
            .map_or(std::ptr::dangling_mut(), |allocation| allocation.ptr.as_ptr().cast())
    }
}

impl Drop for Loan {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn keep(allocation: Allocation) {
            if allocation.layout.size() > KEPT_UP_TO {
                return;
            }
            // Each slot passes on what it held, so an empty one ends the chain.
            let shift = |kept: &[Cell<_>; 4]| {
                kept.iter().try_fold(allocation, |held, slot| slot.replace(Some(held)))
            };
            let _ = KEPT.try_with(shift);
        }
        if let Some(allocation) = self.0.take() {
            keep(allocation);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_loan_is_not_kept() {
        for bytes in [KEPT_UP_TO + 1, 4096] {
            drop(Loan::new::<u8>(bytes).unwrap());
        }
        let kept = KEPT.with(|kept| Vec::from_iter(kept.iter().flat_map(Cell::take)));
        assert_eq!(Vec::from_iter(kept.iter().map(|it| it.layout.size())), [4096]);
    }
}
