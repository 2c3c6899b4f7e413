//! Views of band and packed matrices in a device's memory.

use super::buffer::{Slice, SliceMut};
use super::operand::{Operand, Storage};
use super::untyped::Untyped;
use ferroblas_types::internal::{BandArray, Shift, check_apart, check_arrays};
use ferroblas_types::internal::{packed_len, strided_batch};
use ferroblas_types::{Element, Layout, Op, Result, Shape, StridedBatch, Uplo};
use ferroblas_types::{operations, transposable};
use std::{fmt, marker::PhantomData};

/// A shared view of a band matrix, possibly conjugated.
///
/// In column-major storage, entry `(i, j)` is at `above + i - j + j * leading`. In row-major
/// storage it is at `below + j - i + i * leading`.
#[derive(Clone, Copy)]
pub struct BandRef<'a, T>(Untyped<'a>, PhantomData<T>);

/// A shared view of a packed triangle, possibly conjugated. Its columns or rows follow each other
/// without gaps.
#[derive(Clone, Copy)]
pub struct PackedRef<'a, T>(Untyped<'a>, PhantomData<T>);

/// A mutable view of a packed triangle.
pub struct PackedMut<'a, T>(Untyped<'a>, PhantomData<T>);

impl<'a, T: Element> BandRef<'a, T> {
    /// Views `data` as a `rows` by `cols` matrix with `below` subdiagonals and `above`
    /// superdiagonals (BLAS's `kl` and `ku`), whose columns or rows start `leading` elements apart.
    ///
    /// # Errors
    /// [`Error::Spacing`](crate::Error::Spacing) if `leading` is less than the number of diagonals,
    /// and [`Error::TooShort`](crate::Error::TooShort) if `data` is too short.
    pub fn new(
        data: impl Into<Slice<'a, T>>,
        layout: Layout,
        rows: usize,
        cols: usize,
        below: usize,
        above: usize,
        leading: usize,
    ) -> Result<Self> {
        let array = BandArray { layout, shape: Shape::new(rows, cols), below, above, leading };
        Self::first_of(data.into(), array, [0, 1])
    }

    /// Views `data` as `count` bands that start `stride` elements apart, each as [`new`](Self::new)
    /// would view it.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn strided_batch(
        data: impl Into<Slice<'a, T>>,
        layout: Layout,
        rows: usize,
        cols: usize,
        below: usize,
        above: usize,
        leading: usize,
        stride: usize,
        count: usize,
    ) -> Result<StridedBatch<Self>> {
        let array = BandArray { layout, shape: Shape::new(rows, cols), below, above, leading };
        let first = Self::first_of(data.into(), array, [stride, count])?;
        // SAFETY: every band lies within `data`.
        Ok(unsafe { strided_batch(first, stride, count) })
    }

    fn first_of(
        data: Slice<'a, T>,
        array: BandArray,
        stride_and_count: [usize; 2],
    ) -> Result<Self> {
        array.check(stride_and_count, data.len)?;
        let (corner, geometry) = array.as_dense();
        let storage = Storage::Band { below: array.below, above: array.above };
        let band = |start: Operand| Operand { storage, ..start.moved((corner as isize, geometry)) };
        Ok(Self(Untyped::from(data).map(band), PhantomData))
    }

    /// The number of rows and columns.
    pub fn shape(&self) -> Shape {
        self.0.operand.shape()
    }

    /// The number of diagonals below the main one.
    pub fn below(&self) -> usize {
        self.0.operand.diagonals()[0]
    }

    /// The number of diagonals above the main one.
    pub fn above(&self) -> usize {
        self.0.operand.diagonals()[1]
    }
}

/// The first of `count` triangles that start `stride` elements apart.
fn first_triangle<T: Element>(
    data: Slice<T>,
    layout: Layout,
    uplo: Uplo,
    order: usize,
    stride_and_count: [usize; 2],
) -> Result<Untyped> {
    check_arrays(Shape::new(order, order), packed_len(order), stride_and_count, data.len)?;
    Ok(Untyped::from(data).map(|start| start.as_packed(layout, uplo, order)))
}

macro_rules! packed_methods {
    ($($view:ident of $slice:ident, is_mutable = $is_mutable:literal;)+) => {$(
        impl<'a, T: Element> $view<'a, T> {
            /// Views `data` as the triangle `uplo` of an `order` by `order` matrix.
            ///
            /// # Errors
            /// [`Error::TooShort`](crate::Error::TooShort) if `data` has fewer than
            /// `order (order + 1) / 2` elements.
            pub fn new(
                data: impl Into<$slice<'a, T>>, layout: Layout, uplo: Uplo, order: usize,
            ) -> Result<Self> {
                let data: $slice<T> = data.into();
                Ok(Self(first_triangle::<T>(data.into(), layout, uplo, order, [0, 1])?, PhantomData))
            }

            /// Views `data` as `count` triangles that start `stride` elements apart, each as
            /// [`new`](Self::new) would view it.
            ///
            /// # Errors
            /// [`Error::TooShort`](crate::Error::TooShort) if `data` is too short, and
            /// [`Error::Spacing`](crate::Error::Spacing) if mutable triangles would overlap.
            pub fn strided_batch(
                data: impl Into<$slice<'a, T>>, layout: Layout, uplo: Uplo, order: usize,
                stride: usize, count: usize,
            ) -> Result<StridedBatch<Self>> {
                let data: $slice<T> = data.into();
                let first = first_triangle::<T>(data.into(), layout, uplo, order, [stride, count])?;
                if $is_mutable {
                    check_apart(packed_len(order), [stride, count])?;
                }
                // SAFETY: every triangle lies within `data`, and mutable ones are disjoint.
                Ok(unsafe { strided_batch(Self(first, PhantomData), stride, count) })
            }

            /// The number of rows, and of columns.
            pub fn order(&self) -> usize {
                self.0.operand.rows()
            }

            /// The triangle that is stored.
            pub fn uplo(&self) -> Uplo {
                self.0.operand.packed_uplo()
            }
        }
    )+};
}

packed_methods! {
    PackedRef of Slice, is_mutable = false;
    PackedMut of SliceMut, is_mutable = true;
}

impl<T: Element> PackedMut<'_, T> {
    /// A shared view of the same entries.
    pub fn as_ref(&self) -> PackedRef<'_, T> {
        PackedRef(self.0, PhantomData)
    }

    /// A mutable view of the same entries, to pass to a routine while keeping this one.
    pub fn as_mut(&mut self) -> PackedMut<'_, T> {
        PackedMut(self.0, PhantomData)
    }
}

macro_rules! shared_methods {
    ($($view:ident),+) => {$(
        impl<T: Element> $view<'_, T> {
            /// Whether the entries are the conjugates of what is stored. Never so for a real type.
            pub fn is_conjugated(&self) -> bool {
                self.0.operand.is_conjugated
            }

            /// The transpose.
            #[must_use]
            pub fn t(self) -> Self {
                Self(self.0.map(Operand::t), PhantomData)
            }

            /// The complex conjugate.
            #[must_use]
            pub fn conj(self) -> Self {
                Self(self.0.map(|operand| operand.conj_if(true)), PhantomData)
            }

            operations!();
        }

        transposable!($view);
    )+};
}

shared_methods!(BandRef, PackedRef);

macro_rules! common_traits {
    ($($view:ident),+) => {$(
        impl<'a, T> From<$view<'a, T>> for Untyped<'a> {
            fn from(view: $view<'a, T>) -> Self {
                view.0
            }
        }

        impl<T> Shift for $view<'_, T> {
            unsafe fn shifted(&self, elements: usize) -> Self {
                Self(self.0.map(|it| it.moved((elements as isize, it.geometry))), PhantomData)
            }
        }

        impl<T: Element> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let device = self.0.allocation.context.info.id;
                write!(f, "{}({} {} on {device})", stringify!($view), self.0.operand.shape(), T::TYPE)
            }
        }
    )+};
}

common_traits!(BandRef, PackedRef, PackedMut);
