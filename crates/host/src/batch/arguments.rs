//! What a batch writes: views, and plain results.

use ferroblas_types::{BatchMut, Element, MatMut, PackedMut, VecMut};
use std::marker::PhantomData;

ferroblas_types::batch_outputs!();

/// The matrices that a batch writes: a [`BatchMut`] or a `&mut [MatMut]`. Sealed.
pub trait Outputs<T>: sealed::Outputs<T> + Sync {}
impl<T, O: sealed::Outputs<T> + Sync> Outputs<T> for O {}

/// The vectors that a batch writes: a [`StridedBatch`](crate::StridedBatch) or a `&mut` slice of
/// [`VecMut`]. Sealed.
pub trait VecOutputs<T>: sealed::VecOutputs<T> + Sync {}
impl<T, O: sealed::VecOutputs<T> + Sync> VecOutputs<T> for O {}

/// The same for [`PackedMut`]. Sealed.
pub trait PackedOutputs<T>: sealed::PackedOutputs<T> + Sync {}
impl<T, O: sealed::PackedOutputs<T> + Sync> PackedOutputs<T> for O {}

/// A slice with an element for each problem, which several threads may fill. It has the methods of
/// the other arguments.
pub(super) struct Slots<'a, V> {
    first: *mut V,
    count: usize,
    borrow: PhantomData<&'a mut [V]>,
}

// SAFETY: each element is lent to one thread at a time, as `at` requires.
unsafe impl<V: Send> Sync for Slots<'_, V> {}

impl<'a, V> Slots<'a, V> {
    pub fn new(slice: &'a mut [V]) -> Self {
        Self { first: slice.as_mut_ptr(), count: slice.len(), borrow: PhantomData }
    }

    pub fn varies(&self) -> bool {
        false
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn spacing(&self) -> usize {
        1
    }

    /// # Safety
    /// The problem exists, and no other reference to its element is used while this one is.
    pub unsafe fn at(&self, index: usize) -> &'a mut V {
        // SAFETY: the element is within the slice, and the caller keeps the reference unique.
        unsafe { &mut *self.first.add(index) }
    }
}
