//! Making buffers, filling them, and copying between the host and a device.

use super::staged_copy::{Direction, HostMatrix};
use crate::catalog::params::ScalarBits;
use crate::memory::{
    Allocation, Buffer, MatMut, MatRef, Plain, Slice, SliceMut, Untyped, VecMut, VecRef,
};
use crate::queue::{Argument, Queue};
use ferroblas_types::internal::{Geometry, check, memory_error};
use ferroblas_types::{self as host, Element, ElementType, Error, Fault, Result};

impl Queue {
    /// A buffer with any contents. If memory is short, it waits for dropped buffers to be freed.
    pub(super) fn allocate<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
        self.device().0.check_supported(T::STAND_IN)?;
        self.poll()?;
        let attempt = || Allocation::new(&self.device().0, len, size_of::<T>(), false);
        let allocation = match attempt() {
            Err(Error::Device { fault: Fault::OutOfMemory, .. }) => {
                self.sync().and_then(|()| attempt())
            }
            first => first,
        };
        Ok(Buffer::new(allocation?, len))
    }

    /// A buffer of `len` zeros.
    ///
    /// # Errors
    /// [`Fault::OutOfMemory`], or [`Fault::Unsupported`] if the device lacks the type.
    pub fn zeros<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.allocate::<T>(len)?;
        let allocation = Slice::from(&buffer).allocation;
        let words =
            Untyped::new(allocation, ElementType::F32, Geometry::column(allocation.bytes / 4));
        self.fill("zeros", ScalarBits::default(), words)?;
        Ok(buffer)
    }

    /// A buffer with a copy of `data`.
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros).
    pub fn upload<T: Plain>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.allocate(data.len())?;
        self.write(data, &mut buffer).map(|()| buffer)
    }

    /// Waits for the elements, and returns a copy.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed, and [`Error::Memory`] if the host has no room.
    pub fn download<'a, T: Plain>(&self, from: impl Into<Slice<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut data = Vec::new();
        data.try_reserve_exact(from.len).map_err(|_| memory_error(from.len * size_of::<T>()))?;
        data.resize(from.len, T::default());
        self.read(from, &mut data).map(|()| data)
    }

    /// Copies to the device. It returns once `from` is no longer needed, which for a short copy is
    /// before the work ahead of it has run.
    ///
    /// # Errors
    /// [`Error::Shape`] if the lengths differ.
    pub fn write<'a, T: Plain>(&self, from: &[T], to: impl Into<SliceMut<'a, T>>) -> Result {
        let from = HostMatrix::new(from.as_ptr().cast_mut(), Geometry::column(from.len()));
        // SAFETY: `from` is a borrowed slice, and an upload only reads it.
        unsafe { self.staged_copy("write", from, to.into().0.into(), Direction::ToDevice) }
    }

    /// Copies from the device, and waits for that.
    ///
    /// # Errors
    /// [`Error::Shape`] if the lengths differ, and [`Error::Device`] if the device has failed.
    pub fn read<'a, T: Plain>(&self, from: impl Into<Slice<'a, T>>, to: &mut [T]) -> Result {
        let to = HostMatrix::new(to.as_mut_ptr(), Geometry::column(to.len()));
        // SAFETY: `to` is a mutably borrowed slice.
        unsafe { self.staged_copy("read", to, from.into().into(), Direction::ToHost) }
    }

    /// As [`write`](Self::write), between matrices with any strides.
    ///
    /// # Errors
    /// [`Error::Shape`] if the shapes differ.
    pub fn write_matrix<T: Element>(&self, from: host::MatRef<T>, to: MatMut<T>) -> Result {
        self.write_view("write_matrix", from, to)
    }

    fn write_view<T: Element>(
        &self,
        routine: &'static str,
        from: host::MatRef<T>,
        to: MatMut<T>,
    ) -> Result {
        let geometry =
            Geometry::new(from.rows(), from.cols(), from.row_stride(), from.col_stride());
        let origin = from.as_ptr().cast_mut();
        let from = HostMatrix { origin, geometry, is_conjugated: from.is_conjugated() };
        // SAFETY: `from` is a borrowed view, and an upload only reads it.
        unsafe { self.staged_copy(routine, from, to.into(), Direction::ToDevice) }
    }

    /// As [`read`](Self::read), between matrices with any strides.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_matrix<T: Element>(&self, from: MatRef<T>, to: host::MatMut<T>) -> Result {
        self.read_view("read_matrix", from, to)
    }

    fn read_view<T: Element>(
        &self,
        routine: &'static str,
        from: MatRef<T>,
        mut to: host::MatMut<T>,
    ) -> Result {
        let geometry = Geometry::new(to.rows(), to.cols(), to.row_stride(), to.col_stride());
        let to = HostMatrix::new(to.as_mut_ptr(), geometry);
        // SAFETY: `to` is a mutable view, which this call owns.
        unsafe { self.staged_copy(routine, to, from.into(), Direction::ToHost) }
    }

    /// As [`write`](Self::write), between vectors with any strides.
    ///
    /// # Errors
    /// As for [`write`](Self::write).
    pub fn write_vector<T: Element>(&self, from: host::VecRef<T>, to: VecMut<T>) -> Result {
        self.write_view("write_vector", from.into_col(), to.into_col())
    }

    /// As [`read`](Self::read), between vectors with any strides.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_vector<T: Element>(&self, from: VecRef<T>, to: host::VecMut<T>) -> Result {
        self.read_view("read_vector", from.into_col(), to.into_col())
    }

    /// Queues a copy between views with any strides, as [`copy`](Self::copy) does for vectors. With
    /// [`Pinned`](crate::Pinned) memory at one end, it overlaps with the work of other queues.
    ///
    /// # Errors
    /// [`Error::Shape`] if the shapes differ.
    pub fn copy_matrix<T: Element>(&self, from: MatRef<T>, to: MatMut<T>) -> Result {
        check::same("copy_matrix", ("from", from.shape()), ("to", to.shape()))?;
        self.copy_views("copy_matrix", from.into(), to.into())
    }

    /// Sets every entry to `value`. For a vector, pass `x.into_col()`.
    ///
    /// # Errors
    /// [`Error::OtherDevice`] if the view is of another device's memory.
    pub fn fill_matrix<T: Element>(&self, value: T, to: MatMut<T>) -> Result {
        let mut bits = ScalarBits::default();
        const { assert!(size_of::<T>() <= size_of::<ScalarBits>()) };
        // SAFETY: the element fits, needs no more than 16 bytes of alignment, and has no padding.
        unsafe { (&raw mut bits).cast::<T>().write(value) };
        self.fill("fill_matrix", bits, to.into())
    }

    fn fill(&self, routine: &'static str, value: ScalarBits, to: Untyped) -> Result {
        let arguments = [Argument::output("to", to)];
        self.run(routine, &arguments, Vec::new, |planner| planner.fill(value, to.operand))
    }
}
