//! How the host's ordinary memory gets to and from a device: through pinned buffers, in pieces.

use crate::{Queue, lock, memory::Allocation, operand::Operand};
use ferroblas_types::Result;
use ferroblas_types::internal::{Geometry, check};
use std::sync::Arc;

/// The most that is staged at once: long enough for the link's full rate, and short enough that the
/// host's copying overlaps with it.
const PIECE_BYTES: usize = 4 << 20;
/// Short copies of differing lengths then share one buffer.
const MIN_BUFFER_BYTES: usize = 64 << 10;
/// The pieces that can be on their way at once.
const BUFFERS: usize = 4;

/// Pinned buffers that the host's ordinary memory passes through, in turn.
#[derive(Default)]
pub struct Staging {
    buffers: [Option<Arc<Allocation>>; BUFFERS],
    turn: usize,
}

impl Staging {
    /// Gives each of the next `count` buffers room for `bytes`. A copy does this before it queues
    /// its first piece, so that it has queued nothing if memory runs out.
    fn reserve(&mut self, queue: &Queue, count: usize, bytes: usize) -> Result {
        for ahead in 1..=count.min(BUFFERS) {
            let slot = &mut self.buffers[(self.turn + ahead) % BUFFERS];
            if slot.as_ref().is_none_or(|buffer| buffer.bytes < bytes) {
                let bytes = bytes.max(MIN_BUFFER_BYTES).next_power_of_two();
                *slot = Some(Allocation::new(&queue.device().0, bytes, 1, true)?);
            }
        }
        Ok(())
    }

    /// The next buffer, with room for `bytes`, once the device is done with it.
    pub fn next(&mut self, queue: &Queue, bytes: usize) -> Result<Arc<Allocation>> {
        self.reserve(queue, 1, bytes)?;
        self.turn = (self.turn + 1) % BUFFERS;
        let buffer = self.buffers[self.turn].clone().expect("it has just been reserved");
        buffer.wait_to_use(true).map(|()| buffer)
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
    pub(crate) fn move_between(&self, routine: &'static str, from: Operand, to: Operand) -> Result {
        let operands = [("from", from, false), ("to", to, true)];
        self.run(routine, &operands, Vec::new, |launcher| launcher.copy(from, to))
    }

    /// Copies a matrix of the host's to or from `device`, a piece at a time.
    ///
    /// # Safety
    /// `host` is entry (0, 0) of a matrix that is borrowed, exclusively if it is written.
    pub(crate) unsafe fn cross<T: Copy>(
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
        let piece_count = shape.rows.div_ceil(height).saturating_mul(shape.cols.div_ceil(width));
        staging.reserve(self, piece_count, height * width.min(shape.cols) * size_of::<T>())?;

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
}
