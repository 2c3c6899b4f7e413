//! Working memory, kept by each thread from one call to the next.
//!
//! A packed block fills half of L2. On small pages, scattered over physical memory, parts of it
//! would evict each other. One huge page maps onto the cache evenly and takes one TLB entry, so
//! large buffers ask for those.

use crate::{machine::caches, threads};
use ferroblas_os::ThreadKey;
use ferroblas_os::memory::{Buffer, Source, try_box};
use std::{cell::Cell, ffi::c_void, ptr};

/// What a thread may keep whatever the caches are: the largest packed B, which has 8 MiB, and as
/// much again for a few vectors and the rounding to huge pages.
const BASE_KEPT_BYTES: usize = 16 << 20;

/// The most that a thread keeps between calls. The packed blocks of A take less than twice the size
/// of L2 for each thread. Only the copy of a long vector is larger, and that is freed at once.
fn max_kept_bytes() -> usize {
    BASE_KEPT_BYTES + 2 * caches().l2 * threads()
}

/// One thread's idle buffers, the most recently used first. There are several, because a routine
/// may hold two loans and call another routine that needs one.
struct Store {
    buffers: [Cell<Option<Buffer>>; 4],
    source: Source,
}

static STORE: ThreadKey = ThreadKey::new(Some(drop_store));

unsafe extern "C" fn drop_store(store: *mut c_void) {
    // SAFETY: a thread that exits has a box from `Store::of_this_thread` under the key. Workers,
    // whose store is no box, never exit.
    drop(unsafe { Box::from_raw(store.cast::<Store>()) });
}

impl Store {
    fn new(source: Source) -> Self {
        Self { buffers: [const { Cell::new(None) }; 4], source }
    }

    /// This thread's store, which lasts until the thread exits. `None` if there is no memory.
    fn of_this_thread<'a>() -> Option<&'a Self> {
        let mut store = STORE.get();
        if store.is_null() {
            store = Box::into_raw(try_box(Self::new(Source::Heap))?).cast();
            // SAFETY: `drop_store` takes such a box, and gets it just once.
            unsafe {
                if !STORE.set(store) {
                    drop_store(store);
                    return None;
                }
            }
        }
        // SAFETY: only this thread uses the store. The key is null again before it is freed.
        Some(unsafe { &*store.cast() })
    }

    /// The smallest idle buffer that has `bytes`. If none has, the largest is replaced.
    fn take(&self, bytes: usize) -> Option<Buffer> {
        let rank = |slot: &&Cell<_>| (size_in(slot) < bytes, size_in(slot).abs_diff(bytes));
        let best = self.buffers.iter().min_by_key(rank).and_then(Cell::take);
        best.filter(|buffer| buffer.bytes() >= bytes).or_else(|| Buffer::new(bytes, self.source))
    }

    /// Keeps a buffer, and frees those that would take the store past [`max_kept_bytes`].
    fn keep(&self, buffer: Buffer) {
        // Each slot passes on what it held, so the first empty slot ends the chain.
        self.buffers.iter().try_fold(buffer, |held, slot| slot.replace(Some(held)));
        if self.buffers.iter().map(size_in).sum::<usize>() > BASE_KEPT_BYTES {
            let mut room = max_kept_bytes();
            for slot in &self.buffers {
                match room.checked_sub(size_in(slot)) {
                    Some(left) => room = left,
                    None => slot.set(None),
                }
            }
        }
    }
}

fn size_in(slot: &Cell<Option<Buffer>>) -> usize {
    let buffer = slot.take();
    let bytes = buffer.as_ref().map_or(0, Buffer::bytes);
    slot.set(buffer);
    bytes
}

/// Runs the endless loop of one of our workers, with scratch that does not come from `malloc`.
#[cfg(not(feature = "rayon"))]
pub fn as_worker(serve: &dyn Fn() -> std::convert::Infallible) -> ! {
    let store = Store::new(Source::Pages);
    // SAFETY: this function never returns and a panic here aborts, so the store is never dropped,
    // and the key's destructor never runs.
    unsafe { STORE.set(ptr::from_ref(&store).cast_mut().cast()) };
    match serve() {}
}

/// Uninitialised memory, aligned to a cache line, that goes back to this thread's store when it is
/// dropped.
pub struct Loan(Option<Buffer>);

impl Loan {
    /// Room for `len` elements, or `None` if there is no memory. An empty loan costs nothing.
    #[inline(always)]
    pub fn new<T>(len: usize) -> Option<Self> {
        #[inline(never)]
        fn take(bytes: usize) -> Option<Buffer> {
            Store::of_this_thread()?.take(bytes)
        }
        Some(Self(if len == 0 { None } else { Some(take(len.saturating_mul(size_of::<T>()))?) }))
    }

    #[inline(always)]
    pub fn ptr<T>(&self) -> *mut T {
        self.0.as_ref().map_or(ptr::dangling_mut(), |buffer| buffer.ptr().cast())
    }
}

impl Drop for Loan {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn give_back(buffer: Buffer) {
            if let Some(store) = Store::of_this_thread() {
                store.keep(buffer);
            }
        }
        if let Some(buffer) = self.0.take() {
            give_back(buffer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept() -> Vec<usize> {
        let sizes = Store::of_this_thread().unwrap().buffers.iter().map(size_in);
        sizes.filter(|&bytes| bytes > 0).collect()
    }

    #[test]
    fn the_copy_of_a_long_vector_is_not_kept() {
        crate::with_threads(2, || {
            let small = Loan::new::<u8>(4096);
            let long = Loan::new::<u8>(max_kept_bytes() + 1);
            drop((small, long));
        });
        assert_eq!(kept(), [4096]);
    }

    #[test]
    fn several_loans_together_keep_no_more_than_the_bound() {
        crate::with_threads(1, || {
            drop([(); 4].map(|()| Loan::new::<u8>(BASE_KEPT_BYTES)));
            assert!(kept().contains(&BASE_KEPT_BYTES));
            assert!(kept().iter().sum::<usize>() <= max_kept_bytes(), "{:?}", kept());
        });
    }
}
