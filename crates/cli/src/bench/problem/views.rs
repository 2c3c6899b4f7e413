//! Views of a problem's operands in a device's memory, in each form that a routine takes them.

use super::array::{ArrayLayout, MARGIN, Slot};
use super::mirror::{Mirror, PivotMirror};
use ferroblas_device::Layout::ColMajor;
use ferroblas_device::solvers::Pivot;
use ferroblas_device::{
    BandRef, BatchMut, BatchRef, Buffer, Element, MatMut, MatRef, Op, PackedMut, PackedRef, Result,
    SliceMut, StridedBatch, Uplo, VecMut, VecRef,
};
use std::{any::Any, iter::Zip, slice};

/// How a routine views one of its operands.
pub trait Role<'a, T>: Copy {
    type View;
    type Batch;
    /// The view of the array at the start of `data`.
    fn one(self, data: SliceMut<'a, T>, layout: ArrayLayout) -> Result<Self::View>;
    /// The views of `count` arrays that start `stride` apart.
    fn strided(
        self,
        data: SliceMut<'a, T>,
        layout: ArrayLayout,
        stride: usize,
        count: usize,
    ) -> Result<Self::Batch>;
}

/// Declares roles. In their bodies the layout's `step` is a vector's increment, and `leading` is
/// the same number as a matrix's leading dimension.
macro_rules! roles {
    ($(
        $(#[$doc:meta])+ $role:ident$(($($field:ident: $type:ty),+))? => $view:ty, $batch:ty:
        |$data:ident, $rows:ident, $cols:ident, $step:ident, $leading:ident| $one:expr,
        |$stride:ident, $count:ident| $strided:expr;
    )+) => {$(
        $(#[$doc])+
        #[derive(Clone, Copy)]
        pub struct $role$(($(pub $type),+))?;

        #[allow(unused_variables, reason = "no role uses all of the layout")]
        impl<'a, T: Element> Role<'a, T> for $role {
            type View = $view;
            type Batch = $batch;

            fn one(self, $data: SliceMut<'a, T>, layout: ArrayLayout) -> Result<$view> {
                let Self$(($($field),+))? = self;
                let ArrayLayout { rows: $rows, cols: $cols, step: $step, .. } = layout;
                let $leading = $step as usize;
                Ok($one)
            }

            fn strided(
                self, $data: SliceMut<'a, T>, layout: ArrayLayout, $stride: usize, $count: usize,
            ) -> Result<$batch> {
                let Self$(($($field),+))? = self;
                let ArrayLayout { rows: $rows, cols: $cols, step: $step, .. } = layout;
                let $leading = $step as usize;
                Ok($strided)
            }
        }
    )+};
}

roles! {
    /// A dense input, under an operation.
    Matrix(op: Op) => MatRef<'a, T>, BatchRef<'a, T>:
    |data, rows, cols, step, leading| MatRef::strided(data, rows, cols, 1, step)?.op(op),
    |stride, count| BatchRef::new(data, ColMajor, rows, cols, leading, stride, count)?.op(op);

    /// A dense output.
    MatrixMut => MatMut<'a, T>, BatchMut<'a, T>:
    |data, rows, cols, step, leading| MatMut::strided(data, rows, cols, 1, step)?,
    |stride, count| BatchMut::new(data, ColMajor, rows, cols, leading, stride, count)?;

    /// A vector that is read.
    Vector => VecRef<'a, T>, StridedBatch<VecRef<'a, T>>:
    |data, rows, cols, step, leading| VecRef::strided(data, rows, step)?,
    |stride, count| VecRef::strided_batch(data, rows, step, stride, count)?;

    /// A vector that is written.
    VectorMut => VecMut<'a, T>, StridedBatch<VecMut<'a, T>>:
    |data, rows, cols, step, leading| VecMut::strided(data, rows, step)?,
    |stride, count| VecMut::strided_batch(data, rows, step, stride, count)?;

    /// A band with its rows and its diagonals below and above the main one, under an operation.
    Band(m: usize, sides: (usize, usize), op: Op) => BandRef<'a, T>, StridedBatch<BandRef<'a, T>>:
    |data, rows, cols, step, leading| {
        BandRef::new(data, ColMajor, m, cols, sides.0, sides.1, leading)?.op(op)
    },
    |stride, count| {
        BandRef::strided_batch(data, ColMajor, m, cols, sides.0, sides.1, leading, stride, count)?
            .op(op)
    };

    /// A packed input, under an operation.
    Packed(uplo: Uplo, op: Op) => PackedRef<'a, T>, StridedBatch<PackedRef<'a, T>>:
    |data, rows, cols, step, leading| PackedRef::new(data, ColMajor, uplo, rows)?.op(op),
    |stride, count| PackedRef::strided_batch(data, ColMajor, uplo, rows, stride, count)?.op(op);

    /// A packed output.
    PackedOutput(uplo: Uplo) => PackedMut<'a, T>, StridedBatch<PackedMut<'a, T>>:
    |data, rows, cols, step, leading| PackedMut::new(data, ColMajor, uplo, rows)?,
    |stride, count| PackedMut::strided_batch(data, ColMajor, uplo, rows, stride, count)?;
}

/// Hands out the operands, in the order in which they were passed.
pub struct Operands<'a>(Zip<slice::IterMut<'a, Box<dyn Mirror>>, slice::Iter<'a, Slot>>);

impl<'a> Operands<'a> {
    pub fn new(mirrors: &'a mut [Box<dyn Mirror>], slots: &'a [Slot]) -> Self {
        Self(mirrors.iter_mut().zip(slots))
    }

    fn next<T: Element>(&mut self) -> Result<(SliceMut<'a, T>, &'a Slot)> {
        let (mirror, slot) = self.0.next().expect("the routine has this operand");
        let buffer = (&mut **mirror as &mut dyn Any).downcast_mut::<Buffer<T>>();
        Ok((buffer.expect("it has this type").slice_mut(MARGIN / size_of::<T>()..)?, slot))
    }

    /// An operand with adjacent numbers: a result for each problem, or its taus.
    pub fn numbers<T: Element>(&mut self) -> Result<SliceMut<'a, T>> {
        let (data, slot) = self.next()?;
        Ok(data.split_at(slot.count() * slot.layout().rows)?.0)
    }

    pub fn pivots(&mut self) -> Result<SliceMut<'a, Pivot>> {
        let (mirror, _) = self.0.next().expect("the routine has this operand");
        let pivots = (&mut **mirror as &mut dyn Any).downcast_mut::<PivotMirror>();
        pivots.expect("they are pivots").0.slice_mut(..)
    }

    pub fn one<T: Element, R: Role<'a, T>>(&mut self, role: R) -> Result<R::View> {
        let (data, slot) = self.next()?;
        role.one(data, slot.layout())
    }

    pub fn strided<T: Element, R: Role<'a, T>>(&mut self, role: R) -> Result<R::Batch> {
        let (data, slot) = self.next()?;
        role.strided(data, slot.layout(), slot.stride(), slot.count())
    }

    pub fn list<T: Element, R: Role<'a, T>>(&mut self, role: R) -> Result<Vec<R::View>> {
        let (mut rest, slot) = self.next()?;
        let mut list = Vec::with_capacity(slot.count());
        for _ in 1..slot.count() {
            let own;
            (own, rest) = rest.split_at(slot.stride())?;
            list.push(role.one(own, slot.layout())?);
        }
        list.push(role.one(rest, slot.layout())?);
        Ok(list)
    }
}
