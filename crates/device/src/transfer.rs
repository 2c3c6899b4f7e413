//! Making buffers, filling them, and copying between the host and a device.

use crate::catalog::{Family, flag};
use crate::launch::{Args, Launcher};
use crate::memory::{Allocation, Plain};
use crate::operand::Operand;
use crate::{Buffer, MatMut, MatRef, Queue, Slice, SliceMut, VecMut, VecRef, host, lock};
use ferroblas_types::internal::{Geometry, check, memory_error};
use ferroblas_types::{Element, ElementType, Error, Fault, Result};
use std::sync::Arc;

/// The most that is staged at once: long enough for the link's full rate, and short enough that the
/// host's copying overlaps with it.
const PIECE_BYTES: usize = 4 << 20;
/// Copy engines are slow on shorter runs.
const SHORT_RUN_BYTES: usize = 512;

/// Pinned buffers that the host's ordinary memory passes through, in turn.
#[derive(Default)]
pub struct Staging {
    buffers: [Option<Arc<Allocation>>; 4],
    turn: usize,
}

impl Staging {
    /// The next, once the device is done with it.
    pub fn next(&mut self, queue: &Queue, bytes: usize) -> Result<Arc<Allocation>> {
        self.turn = (self.turn + 1) % self.buffers.len();
        let slot = &mut self.buffers[self.turn];
        if let Some(buffer) = slot.as_ref().filter(|buffer| buffer.bytes >= bytes) {
            return buffer.wait_to_use(true).map(|()| buffer.clone());
        }
        let bytes = bytes.max(64 << 10).next_power_of_two();
        Ok(slot.insert(Allocation::new(&queue.device().0, bytes, 1, true)?).clone())
    }
}

impl Launcher<'_> {
    /// `to = from`, by a copy engine where the host's memory is involved and the layout allows.
    pub fn copy(&mut self, from: Operand, to: Operand) -> Result {
        let (from, to) = if to.lies_by_rows() { (from.t(), to.t()) } else { (from, to) };
        let (shape, size, ends) = (to.shape(), to.element.size(), [from, to]);
        let has_runs = !from.conjugated && ends.iter().all(|end| end.geometry.row_stride == 1);
        let pitches = ends.map(|end| end.geometry.col_stride as usize);
        let crosses = ends.iter().any(|end| !end.allocation.memory.host.0.is_null());
        let fits = |pitch: &usize| (shape.rows..(1 << 31) / size).contains(pitch);
        if shape.is_empty() {
            Ok(())
        } else if has_runs && crosses && (shape.cols == 1 || pitches == [shape.rows; 2]) {
            let [from, to] =
                ends.map(|end| end.moved((0, Geometry::new(shape.rows * shape.cols, 1, 1, 0))));
            self.copy_columns(from, to)
        } else if has_runs
            && crosses
            && shape.rows * size >= SHORT_RUN_BYTES
            && pitches.iter().all(fits)
        {
            self.copy_columns(from, to)
        } else {
            self.elementwise(self.kernel(Family::Copy, to.element), [from, from, to], Args::new)
        }
    }

    /// Sets every entry to the element whose bytes begin `bits`.
    pub fn fill(&mut self, bits: [u64; 2], to: Operand) -> Result {
        let scalars = [bits[0], bits[1], 0, 0, 0, 0, 0, 0];
        let args = |a, b, c, flags| Args { scalars, ..Args::new(a, b, c, flags | flag::FILL) };
        self.elementwise(self.kernel(Family::Copy, to.element), [to; 3], args)
    }
}

/// Copies between a matrix of the host's and the tight, column-major one at `staged`.
///
/// # Safety
/// Both are valid, and the one that is written is the caller's alone.
unsafe fn shuttle<T: Copy>(host: *mut T, geometry: Geometry, staged: *mut T, to_host: bool) {
    let rows = geometry.shape.rows;
    let run = if geometry.row_stride == 1 { rows } else { 1 };
    for (row, col) in
        (0..geometry.shape.cols).flat_map(|col| (0..rows).step_by(run).map(move |row| (row, col)))
    {
        // SAFETY: the caller's promise.
        unsafe {
            let (host, staged) =
                (host.offset(geometry.offset(row, col)), staged.add(col * rows + row));
            if to_host { host.copy_from(staged, run) } else { staged.copy_from(host, run) }
        }
    }
}

impl Queue {
    fn move_between(&self, routine: &'static str, from: Operand, to: Operand) -> Result {
        let operands = [("from", from, false), ("to", to, true)];
        self.run(routine, &operands, Vec::new, |launcher| launcher.copy(from, to))
    }

    /// Copies a matrix of the host's to or from `device`, a piece at a time.
    ///
    /// # Safety
    /// `host` is entry (0, 0) of a matrix that is borrowed, exclusively if it is written.
    unsafe fn cross<T: Copy>(
        &self,
        routine: &'static str,
        (host, geometry, conjugated): (*mut T, Geometry, bool),
        device: Operand,
        to_host: bool,
    ) -> Result {
        let mut shapes = [geometry.shape, device.shape()];
        shapes.rotate_left(to_host.into());
        check::same(routine, ("from", shapes[0]), ("to", shapes[1]))?;
        let by_rows = Operand { geometry, ..device }.lies_by_rows();
        let (geometry, device) =
            if by_rows { (geometry.t(), device.t()) } else { (geometry, device) };
        let (shape, mut staging) = (geometry.shape, lock(&self.staging));
        let height = shape.rows.clamp(1, PIECE_BYTES / size_of::<T>());
        let width = PIECE_BYTES / size_of::<T>() / height;
        let cut = |len: usize, piece: usize| {
            (0..len).step_by(piece).map(move |at| at..len.min(at + piece))
        };

        // The piece that is on its way to the host.
        let mut coming: Option<(Arc<Allocation>, (isize, Geometry))> = None;
        let land = |piece: Option<(Arc<Allocation>, (isize, Geometry))>| {
            let Some((buffer, (offset, part))) = piece else { return Ok(()) };
            buffer.wait_to_use(false)?;
            // SAFETY: a part of the caller's matrix, and a buffer that the device has filled.
            unsafe { shuttle(host.offset(offset), part, buffer.memory.host.0.cast(), true) };
            Ok(())
        };
        for cols in cut(if shape.is_empty() { 0 } else { shape.cols }, width) {
            for rows in cut(shape.rows, height) {
                let buffer = staging.next(self, rows.len() * cols.len() * size_of::<T>())?;
                let tight = Geometry::new(rows.len(), cols.len(), 1, rows.len() as isize);
                let staged = Operand::new(&buffer, device.element, tight).conj_if(conjugated);
                let (offset, part) = geometry.part(rows.clone(), cols.clone())?;
                let piece = device.part(rows, cols.clone());
                if to_host {
                    self.move_between(routine, piece, staged)?;
                } else {
                    // SAFETY: a part of the caller's matrix, and a buffer that nothing else uses.
                    unsafe {
                        shuttle(host.offset(offset), part, buffer.memory.host.0.cast(), false)
                    };
                    self.move_between(routine, staged, piece)?;
                }
                self.timeline.lock().checkpoint(false)?;
                land(std::mem::replace(&mut coming, to_host.then_some((buffer, (offset, part)))))?;
            }
        }
        land(coming)
    }

    /// A buffer with any contents. If memory is short, that of dropped buffers is waited for.
    fn allocate<T: Plain>(&self, len: usize) -> Result<Buffer<T>> {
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
        let words = Operand::new(
            allocation,
            ElementType::F32,
            Geometry::new(allocation.bytes / 4, 1, 1, 0),
        );
        self.run("zeros", &[("to", words, true)], Vec::new, |launcher| {
            launcher.fill([0; 2], words)
        })?;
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
        let from = (from.as_ptr().cast_mut(), Geometry::new(from.len(), 1, 1, 0), false);
        // SAFETY: a slice, which is only read.
        unsafe { self.cross("write", from, to.into().0.into(), false) }
    }

    /// Copies from the device, and waits for that.
    ///
    /// # Errors
    /// [`Error::Shape`] if the lengths differ, and [`Error::Device`] if the device has failed.
    pub fn read<'a, T: Plain>(&self, from: impl Into<Slice<'a, T>>, to: &mut [T]) -> Result {
        let to = (to.as_mut_ptr(), Geometry::new(to.len(), 1, 1, 0), false);
        // SAFETY: an exclusive slice.
        unsafe { self.cross("read", to, from.into().into(), true) }
    }

    /// As [`write`](Self::write), between matrices with any strides.
    ///
    /// # Errors
    /// [`Error::Shape`] if the shapes differ.
    pub fn write_matrix<T: Element>(&self, from: host::MatRef<T>, to: MatMut<T>) -> Result {
        let geometry =
            Geometry::new(from.rows(), from.cols(), from.row_stride(), from.col_stride());
        let from = (from.as_ptr().cast_mut(), geometry, from.is_conjugated());
        // SAFETY: a view, which is only read.
        unsafe { self.cross("write", from, to.into(), false) }
    }

    /// As [`read`](Self::read), between matrices with any strides.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_matrix<T: Element>(&self, from: MatRef<T>, mut to: host::MatMut<T>) -> Result {
        let geometry = Geometry::new(to.rows(), to.cols(), to.row_stride(), to.col_stride());
        // SAFETY: an exclusive view.
        unsafe { self.cross("read", (to.as_mut_ptr(), geometry, false), from.into(), true) }
    }

    /// As [`write`](Self::write), between vectors with any strides.
    ///
    /// # Errors
    /// As for [`write`](Self::write).
    pub fn write_vector<T: Element>(&self, from: host::VecRef<T>, to: VecMut<T>) -> Result {
        self.write_matrix(from.into_col(), to.into_col())
    }

    /// As [`read`](Self::read), between vectors with any strides.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_vector<T: Element>(&self, from: VecRef<T>, to: host::VecMut<T>) -> Result {
        self.read_matrix(from.into_col(), to.into_col())
    }

    /// Queues a copy between views with any strides, as [`copy`](Self::copy) does for vectors. With
    /// [`Pinned`](crate::Pinned) memory at one end, it overlaps with the work of other queues.
    ///
    /// # Errors
    /// [`Error::Shape`] if the shapes differ.
    pub fn copy_matrix<T: Element>(&self, from: MatRef<T>, to: MatMut<T>) -> Result {
        check::same("copy_matrix", ("from", from.shape()), ("to", to.shape()))?;
        self.move_between("copy_matrix", from.into(), to.into())
    }

    /// Sets every entry to `value`. For a vector, pass `x.into_col()`.
    ///
    /// # Errors
    /// [`Error::OtherDevice`] if the view is of another device's memory.
    pub fn fill<T: Element>(&self, value: T, to: MatMut<T>) -> Result {
        let (mut bits, to) = ([0u64; 2], Operand::from(to));
        // SAFETY: no element is larger or more aligned, and none has padding.
        unsafe { bits.as_mut_ptr().cast::<T>().write(value) };
        self.run("fill", &[("to", to, true)], Vec::new, |launcher| launcher.fill(bits, to))
    }
}
