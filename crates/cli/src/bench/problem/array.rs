//! Operands: as the test kit stores one problem's, and as calls find a whole batch's.

use anyhow::Result;
use ferroblas_flops::internal::Access;
use ferroblas_host::{
    BatchMut, BatchRef, Element, ElementType, Layout, MatMut, MatRef, StridedBatch, VecMut, VecRef,
};
use ferroblas_testkit::{Matrix, Stored, Value, check::Mismatch, check::Verdict};
use std::{cell::RefCell, ptr, slice};

/// How an operand lies in its array.
#[derive(Clone, Copy)]
pub struct ArrayLayout {
    pub name: char,
    pub rows: usize,
    pub cols: usize,
    /// The leading dimension, or a vector's increment.
    pub step: isize,
    pub element: ElementType,
    /// An operand that is only written starts as NaN.
    pub access: Access,
}

/// One problem's operand.
pub struct Operand<T> {
    layout: ArrayLayout,
    first: Stored<T>,
    /// An output, after a call.
    last: RefCell<Option<Stored<T>>>,
}

impl<T: Value> Operand<T> {
    pub fn new(layout: ArrayLayout, mut first: Stored<T>) -> Self {
        if layout.access == Access::Write {
            first.poison();
        }
        Self { layout, first, last: RefCell::new(None) }
    }

    /// What the call made of an output, if it wrote nothing around it.
    pub fn read(&self) -> Result<Matrix<T>, Mismatch> {
        self.last.take().expect("the output was handed back").read()
    }
}

/// An operand of any type.
pub trait Array {
    fn layout(&self) -> ArrayLayout;
    /// Its first contents.
    fn bytes(&self) -> &[u8];
    fn take_result(&self, bytes: &[u8]);
}

impl<T: Value> Array for Operand<T> {
    fn layout(&self) -> ArrayLayout {
        self.layout
    }

    fn bytes(&self) -> &[u8] {
        let data = self.first.data();
        // SAFETY: elements are plain numbers with no padding.
        unsafe { slice::from_raw_parts(data.as_ptr().cast(), size_of_val(data)) }
    }

    fn take_result(&self, bytes: &[u8]) {
        let mut last = self.first.clone();
        let data = last.data_mut();
        // SAFETY: elements are plain numbers with no padding, and any bits are a number.
        unsafe { slice::from_raw_parts_mut(data.as_mut_ptr().cast(), size_of_val(data)) }
            .copy_from_slice(bytes);
        self.last.replace(Some(last));
    }
}

/// Bytes of NaN, in every type, before and after the arrays.
pub const MARGIN: usize = 256;

/// The memory of one operand, for every problem of a batch.
pub struct Slot {
    /// Reached through raw pointers only, since calls write through the addresses that they hold.
    buffer: *mut [u8],
    start: usize,
    len: usize,
    stride: usize,
    count: usize,
    layout: ArrayLayout,
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: it came from a box.
        drop(unsafe { Box::from_raw(self.buffer) });
    }
}

impl Slot {
    /// `stride` is in elements. One that would make the arrays overlap is raised, except for the
    /// zero that shares an input.
    pub fn new<'a>(
        array: impl Fn(usize) -> &'a dyn Array,
        count: usize,
        stride: Option<usize>,
        offset: usize,
    ) -> Result<Self> {
        let (layout, len) = (array(0).layout(), array(0).bytes().len());
        let tight = (layout.step.unsigned_abs() * layout.cols * layout.element.size()).max(len);
        let stride = match stride {
            Some(0) if layout.access == Access::Read => 0,
            Some(stride) => stride.saturating_mul(layout.element.size()).max(len),
            None => tight,
        };
        let size = stride.saturating_mul(count - 1).saturating_add(len + 3 * MARGIN);
        crate::memory::require([size], "the batch")?;
        let buffer = Box::into_raw(vec![0xff; size].into_boxed_slice());
        let aligned = MARGIN + buffer.addr().wrapping_neg() % 64;
        let start = aligned + offset / layout.element.size() * layout.element.size();
        let mut slot = Self { buffer, start, len, stride, count, layout };
        slot.fill(array);
        Ok(slot)
    }

    /// The address of a problem's array.
    pub fn address(&self, problem: usize) -> *mut u8 {
        self.buffer.cast::<u8>().wrapping_add(self.start + problem * self.stride)
    }

    fn fill<'a>(&mut self, array: impl Fn(usize) -> &'a dyn Array) {
        for problem in 0..self.count {
            // SAFETY: the buffer has room for `count` arrays of `len` bytes, as each of these is.
            unsafe { self.address(problem).copy_from(array(problem).bytes().as_ptr(), self.len) };
        }
    }

    pub fn restore<'a>(&mut self, array: impl Fn(usize) -> &'a dyn Array) {
        if self.layout.access != Access::Read {
            self.fill(array);
        }
    }

    /// Gives a problem's output to its check, if what lies around it is intact.
    pub fn hand_back(&self, problem: usize, array: &dyn Array) -> Verdict {
        if self.layout.access == Access::Read {
            return Ok(());
        }
        // SAFETY: no call is running.
        let (buffer, start) = (unsafe { &*self.buffer }, self.start + problem * self.stride);
        let end = if problem + 1 < self.count { start + self.stride } else { buffer.len() };
        if buffer[..self.start]
            .iter()
            .chain(&buffer[start + self.len..end])
            .any(|&byte| byte != 0xff)
        {
            return Err(Mismatch::new(format!("memory beside {} was written", self.layout.name)));
        }
        array.take_result(&buffer[start..][..self.len]);
        Ok(())
    }
}

/// Views, for the routines that are called through the Rust API.
///
/// # Safety
/// For each of these, `T` is the operand's type, and a mutable view is the only view of its slot.
impl Slot {
    fn elements<T>(&self) -> *mut [T] {
        let bytes = self.stride * (self.count - 1) + self.len;
        ptr::slice_from_raw_parts_mut(self.address(0).cast(), bytes / size_of::<T>())
    }

    pub unsafe fn batch<T: Element>(&self) -> ferroblas_host::Result<BatchRef<'_, T>> {
        let (ArrayLayout { rows, cols, step, .. }, stride) =
            (self.layout, self.stride / size_of::<T>());
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        BatchRef::new(
            unsafe { &*self.elements() },
            Layout::ColMajor,
            rows,
            cols,
            step as usize,
            stride,
            self.count,
        )
    }

    pub unsafe fn batch_mut<T: Element>(&self) -> ferroblas_host::Result<BatchMut<'_, T>> {
        let (ArrayLayout { rows, cols, step, .. }, stride) =
            (self.layout, self.stride / size_of::<T>());
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        BatchMut::new(
            unsafe { &mut *self.elements() },
            Layout::ColMajor,
            rows,
            cols,
            step as usize,
            stride,
            self.count,
        )
    }

    pub unsafe fn matrix<T: Element>(&self, problem: usize) -> MatRef<'_, T> {
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        unsafe { self.matrix_mut(problem) }.into()
    }

    pub unsafe fn matrix_mut<T: Element>(&self, problem: usize) -> MatMut<'_, T> {
        let ArrayLayout { rows, cols, step, .. } = self.layout;
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        unsafe { MatMut::from_raw_parts(self.address(problem).cast(), rows, cols, 1, step) }
    }

    pub unsafe fn vector<T: Element>(&self, problem: usize) -> VecRef<'_, T> {
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        unsafe { self.vector_mut(problem) }.into()
    }

    pub unsafe fn vector_mut<T: Element>(&self, problem: usize) -> VecMut<'_, T> {
        let ArrayLayout { rows, step, .. } = self.layout;
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        let lowest_first =
            unsafe { VecMut::from_raw_parts(self.address(problem).cast(), rows, step.abs()) };
        if step < 0 { lowest_first.reverse() } else { lowest_first }
    }

    pub unsafe fn vectors<T: Element>(
        &self,
    ) -> ferroblas_host::Result<StridedBatch<VecRef<'_, T>>> {
        let ArrayLayout { rows, step, .. } = self.layout;
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        VecRef::strided_batch(unsafe { &*self.elements() }, rows, step, self.stride(), self.count)
    }

    pub unsafe fn vectors_mut<T: Element>(
        &self,
    ) -> ferroblas_host::Result<StridedBatch<VecMut<'_, T>>> {
        let ArrayLayout { rows, step, .. } = self.layout;
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        VecMut::strided_batch(
            unsafe { &mut *self.elements() },
            rows,
            step,
            self.stride(),
            self.count,
        )
    }

    /// A view of each problem's array.
    pub fn list<V>(&self, view: impl Fn(usize) -> V) -> Vec<V> {
        (0..self.count).map(view).collect()
    }

    /// The array of a band or packed matrix.
    pub unsafe fn data<'a, T>(&self, problem: usize) -> &'a mut [T] {
        // SAFETY: the buffer holds arrays of `T` in this layout, and no other view conflicts.
        unsafe {
            slice::from_raw_parts_mut(self.address(problem).cast(), self.len / size_of::<T>())
        }
    }

    /// The arrays and the margin on each side of them.
    pub fn with_margins<T>(&self) -> *mut [T] {
        let len = self.elements::<T>().len() + 2 * MARGIN / size_of::<T>();
        ptr::slice_from_raw_parts_mut(self.address(0).wrapping_sub(MARGIN).cast(), len)
    }

    pub fn layout(&self) -> ArrayLayout {
        self.layout
    }

    /// The elements from one problem's array to the next.
    pub fn stride(&self) -> usize {
        self.stride / self.layout.element.size()
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn leading(&self) -> usize {
        self.layout.step as usize
    }
}
