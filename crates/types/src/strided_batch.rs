//! Strided batches of vectors, bands and packed triangles, and the outputs of any batch.

use crate::{Error, Op, Result, Shape, each::Spread};

/// Views of one shape, at a constant stride in one array.
///
/// It is for vectors, bands and packed triangles what [`BatchRef`](crate::BatchRef) and
/// [`BatchMut`](crate::BatchMut) are for matrices. Each such view's `strided_batch` makes one.
#[derive(Clone, Copy, Debug)]
pub struct StridedBatch<V> {
    /// If `count` is zero it does not exist, and must not be read.
    first: V,
    stride: usize,
    count: usize,
}

/// A view that can be moved along its array.
pub trait Shift {
    /// The same view, `elements` further on.
    ///
    /// # Safety
    /// Its entries are borrowed as this view's are. If it is mutable, no other view of them is used
    /// while it is.
    unsafe fn shifted(&self, elements: usize) -> Self;
}

/// A shared view of a matrix in any storage.
pub trait Transpose: Copy {
    /// Its transpose, its conjugate, or both.
    fn changed(self, transposes: bool, conjugates: bool) -> Self;
}

/// Implements [`Transpose`] for views that have `t` and `conj`.
#[doc(hidden)]
#[macro_export]
macro_rules! transposable {
    ($($view:ident),+) => {$(
        impl<T: Element> $crate::internal::Transpose for $view<'_, T> {
            fn changed(self, transposes: bool, conjugates: bool) -> Self {
                let view = if transposes { self.t() } else { self };
                if conjugates { view.conj() } else { view }
            }
        }
    )+};
}

/// The batch that starts with `first`.
///
/// # Safety
/// All `count` views are borrowed as `first` is. If they are mutable, they are disjoint.
pub unsafe fn strided_batch<V>(first: V, stride: usize, count: usize) -> StridedBatch<V> {
    StridedBatch { first, stride, count }
}

/// Checks that `count` arrays of `span` elements, which start `stride` apart, fit in `len`.
pub fn check_arrays(shape: Shape, span: usize, [stride, count]: [usize; 2], len: usize) -> Result {
    let needed = stride.saturating_mul(count.saturating_sub(1)).saturating_add(span);
    if needed > len && count > 0 && !shape.is_empty() {
        return Err(Error::TooShort { shape, needed, len });
    }
    Ok(())
}

/// Checks that such arrays do not overlap.
pub fn check_apart(span: usize, [stride, count]: [usize; 2]) -> Result {
    if count > 1 && stride < span {
        return Err(Error::Spacing { name: "stride", given: stride, needed: span });
    }
    Ok(())
}

impl<V> StridedBatch<V> {
    /// The number of views.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The distance in elements from one view to the next.
    pub fn stride(&self) -> usize {
        self.stride
    }
}

impl<V: Shift + Copy> StridedBatch<V> {
    /// One shared view, or `None` past the last.
    pub fn get(&self, index: usize) -> Option<V> {
        // SAFETY: the view exists, and one that is `Copy` is shared.
        (index < self.count).then(|| unsafe { self.problem(index) })
    }
}

impl<V: Transpose> StridedBatch<V> {
    /// The transpose of each matrix.
    #[must_use]
    pub fn t(self) -> Self {
        Self { first: self.first.changed(true, false), ..self }
    }

    /// The complex conjugate of each matrix.
    #[must_use]
    pub fn conj(self) -> Self {
        Self { first: self.first.changed(false, true), ..self }
    }

    crate::operations!();
}

// SAFETY: the batch is immutable, and `get(i)` is its first view shifted by `i * stride`.
unsafe impl<V: Shift + Copy> Spread<V> for StridedBatch<V> {
    fn count(&self) -> Option<usize> {
        Some(self.count)
    }
    fn at(&self, index: usize) -> V {
        self.get(index).expect("the count was checked")
    }
    fn spacing(&self) -> usize {
        self.stride
    }
}

/// A strided batch whose views are `V`.
pub trait Problems<V> {
    /// One problem's view, even if that is mutable.
    ///
    /// # Safety
    /// The problem exists. If the view is mutable, no other view of its entries is used while it
    /// is.
    unsafe fn problem(&self, index: usize) -> V;
}

impl<V: Shift> Problems<V> for StridedBatch<V> {
    unsafe fn problem(&self, index: usize) -> V {
        // SAFETY: the batch borrows all its views, and the caller keeps a mutable one unique.
        unsafe { self.first.shifted(index.wrapping_mul(self.stride)) }
    }
}

/// Defines, in a module `sealed`, the traits behind the outputs of the host's or a device's
/// batches. Each is implemented for a strided batch and for a list, and has the methods of
/// [`Spread`].
#[doc(hidden)]
#[macro_export]
macro_rules! batch_outputs {
    () => {
        mod sealed {
            use super::{BatchMut, Element, MatMut, PackedMut, VecMut};
            use $crate::StridedBatch;

            $crate::batch_outputs!(Outputs: MatMut, BatchMut<'a, T>);
            $crate::batch_outputs!(VecOutputs: VecMut, StridedBatch<VecMut<'a, T>>);
            $crate::batch_outputs!(PackedOutputs: PackedMut, StridedBatch<PackedMut<'a, T>>);
        }
    };
    ($name:ident: $view:ident, $batch:ty) => {
        pub trait $name<T> {
            fn varies(&self) -> bool;
            fn count(&self) -> usize;
            fn spacing(&self) -> usize;
            /// # Safety
            /// The problem exists, and no other view of its output is used while this one is.
            unsafe fn at(&self, index: usize) -> $view<'_, T>;
        }

        impl<'a, T: Element> $name<T> for $batch {
            fn varies(&self) -> bool {
                false
            }
            fn count(&self) -> usize {
                <$batch>::count(self)
            }
            fn spacing(&self) -> usize {
                self.stride()
            }
            unsafe fn at(&self, index: usize) -> $view<'_, T> {
                // SAFETY: the problem exists, and the caller keeps its view unique.
                unsafe { $crate::internal::Problems::<$view<'a, T>>::problem(self, index) }
            }
        }

        impl<T: Element> $name<T> for &mut [$view<'_, T>] {
            fn varies(&self) -> bool {
                true
            }
            fn count(&self) -> usize {
                self.len()
            }
            fn spacing(&self) -> usize {
                0
            }
            unsafe fn at(&self, index: usize) -> $view<'_, T> {
                // SAFETY: the list is borrowed exclusively, and the caller keeps the copy unique.
                unsafe { $crate::internal::Shift::shifted(&self[index], 0) }
            }
        }
    };
}
