//! The arguments of a batch, on the host or a device.

use crate::{BatchRef, Element, MatRef};

/// An argument of a batched routine. It is one of:
///
/// - a single `V`, which all problems share;
/// - a slice of `V`, or a reference to an array of `V`, with one value for each problem;
/// - for a view, a strided batch.
///
/// This trait is sealed.
pub trait Each<V>: Spread<V> + Sync {}
impl<V, E: Spread<V> + Sync> Each<V> for E {}

/// The methods behind [`Each`], which give each problem its value.
///
/// # Safety
/// Each method returns the same result every time it is called with the same arguments. If
/// `spacing` is not zero, the view of problem `i` starts `i * spacing` elements after that of
/// problem 0.
pub unsafe trait Spread<V> {
    /// Whether problems may differ in more than their addresses.
    fn varies(&self) -> bool {
        false
    }
    /// The number of values, or `None` for a single value that all problems share.
    fn count(&self) -> Option<usize>;
    /// One problem's value.
    fn at(&self, index: usize) -> V;
    /// The distance between the matrices of a strided batch.
    fn spacing(&self) -> usize {
        0
    }
}

// SAFETY: `at` always returns a copy of the same value, and `spacing` is zero.
unsafe impl<V: Copy> Spread<V> for V {
    fn count(&self) -> Option<usize> {
        None
    }
    fn at(&self, _: usize) -> V {
        *self
    }
}

// SAFETY: the slice cannot change while it is borrowed, and `spacing` is zero.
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

// SAFETY: the array cannot change while it is borrowed, and `spacing` is zero.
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

// SAFETY: a `BatchRef` is immutable, and `get(i)` is its first matrix shifted by `i * stride`.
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
