//! The arguments of a batch, on the host or a device.

use crate::{BatchRef, Element, MatRef};

/// An argument of a batch: a `V` for all problems, a slice or `&` array with one for each, or for a
/// matrix a strided batch. Sealed.
pub trait Each<V>: Spread<V> + Sync {}
impl<V, E: Spread<V> + Sync> Each<V> for E {}

/// How an argument is spread over the problems.
///
/// # Safety
/// Every answer is the same each time. If `spacing` is not zero, problem `i` has a view that lies
/// `i` times that after the first.
pub unsafe trait Spread<V> {
    /// Whether problems may differ in more than their addresses.
    fn varies(&self) -> bool {
        false
    }
    /// `None` for one value that all problems share.
    fn count(&self) -> Option<usize>;
    /// One problem's value.
    fn at(&self, index: usize) -> V;
    /// The distance between the matrices of a strided batch.
    fn spacing(&self) -> usize {
        0
    }
}

// SAFETY: there is one value.
unsafe impl<V: Copy> Spread<V> for V {
    fn count(&self) -> Option<usize> {
        None
    }
    fn at(&self, _: usize) -> V {
        *self
    }
}

// SAFETY: the slice is borrowed.
unsafe impl<V: Copy> Spread<V> for &[V] {
    fn varies(&self) -> bool {
        true
    }
    fn count(&self) -> Option<usize> {
        Some(self.len())
    }
    fn at(&self, index: usize) -> V {
        self[index]
    }
}

// SAFETY: the array is borrowed.
unsafe impl<V: Copy, const N: usize> Spread<V> for &[V; N] {
    fn varies(&self) -> bool {
        true
    }
    fn count(&self) -> Option<usize> {
        Some(N)
    }
    fn at(&self, index: usize) -> V {
        self[index]
    }
}

// SAFETY: the batch was checked when it was made.
unsafe impl<'a, T: Element> Spread<MatRef<'a, T>> for BatchRef<'a, T> {
    fn count(&self) -> Option<usize> {
        Some(BatchRef::count(self))
    }
    fn at(&self, index: usize) -> MatRef<'a, T> {
        self.get(index).expect("the count was checked")
    }
    fn spacing(&self) -> usize {
        self.stride()
    }
}
