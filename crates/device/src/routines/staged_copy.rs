//! Copies between a device and the host's ordinary memory, in pieces, through pinned buffers.

use crate::lock::lock;
use crate::memory::{Allocation, Operand, Untyped};
use crate::queue::{Argument, Queue};
use ferroblas_types::Result;
use ferroblas_types::internal::{Geometry, check};
use std::{ops::Range, sync::Arc};

/// The most that is staged at once. It is long enough for the link's full rate, and short enough
/// that the host copies one piece while the device copies another.
const PIECE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// A matrix in the host's ordinary memory.
#[derive(Clone, Copy)]
pub struct HostMatrix<T> {
    /// Entry (0, 0).
    pub origin: *mut T,
    pub geometry: Geometry,
    pub is_conjugated: bool,
}

impl<T: Copy> HostMatrix<T> {
    pub fn new(origin: *mut T, geometry: Geometry) -> Self {
        Self { origin, geometry, is_conjugated: false }
    }

    fn part(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        let (offset, geometry) = self.geometry.part(rows, cols)?;
        Ok(Self { origin: self.origin.wrapping_offset(offset), geometry, ..self })
    }

    /// Copies to or from a tight, column-major matrix of the same shape in a staging buffer.
    ///
    /// # Safety
    /// The matrix is readable, and for `ToHost` writable. The buffer has room for it, and the
    /// device is not using the buffer.
    unsafe fn exchange(self, buffer: &Allocation, direction: Direction) {
        let rows = self.geometry.shape.rows;
        let run = if self.geometry.row_stride == 1 { rows } else { 1 };
        for col in 0..self.geometry.shape.cols {
            for row in (0..rows).step_by(run) {
                // SAFETY: `run` entries from (row, col) on exist, and are contiguous, in both.
                unsafe {
                    let host = self.origin.offset(self.geometry.offset(row, col));
                    let staged = buffer.memory.host.0.cast::<T>().add(col * rows + row);
                    match direction {
                        Direction::ToDevice => staged.copy_from(host, run),
                        Direction::ToHost => host.copy_from(staged, run),
                    }
                }
            }
        }
    }
}

/// Cuts `0..len` into ranges of up to `piece`.
fn pieces(len: usize, piece: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(piece).map(move |start| start..len.min(start + piece))
}

impl Queue {
    /// Queues a copy between two views that the device can reach.
    pub(super) fn copy_views(&self, routine: &'static str, from: Untyped, to: Untyped) -> Result {
        let arguments = [Argument::input("from", from), Argument::output("to", to)];
        self.run(routine, &arguments, Vec::new, |planner| planner.copy(from.operand, to.operand))
    }

    /// Copies between `host` and `device`. When it returns, the host's matrix is no longer used.
    ///
    /// # Safety
    /// The host's matrix is readable, and for `ToHost` the caller has exclusive access to it.
    pub(super) unsafe fn staged_copy<T: Copy>(
        &self,
        routine: &'static str,
        mut host: HostMatrix<T>,
        mut device: Untyped,
        direction: Direction,
    ) -> Result {
        let (from, to) = match direction {
            Direction::ToDevice => (host.geometry.shape, device.operand.shape()),
            Direction::ToHost => (device.operand.shape(), host.geometry.shape),
        };
        check::same(routine, ("from", from), ("to", to))?;
        if host.geometry.is_row_major() {
            host.geometry = host.geometry.t();
            device = device.map(Operand::t);
        }
        let shape = host.geometry.shape;
        if shape.is_empty() {
            return Ok(());
        }
        let piece_rows = shape.rows.min(PIECE_BYTES / size_of::<T>());
        let piece_cols = shape.cols.min(PIECE_BYTES / size_of::<T>() / piece_rows);
        let piece_count =
            shape.rows.div_ceil(piece_rows).saturating_mul(shape.cols.div_ceil(piece_cols));
        let context = &self.device().0;
        let mut staging = lock(&self.staging);
        staging.reserve(context, piece_count, piece_rows * piece_cols * size_of::<T>())?;

        // A download's piece is unpacked only after the next one has been queued.
        let mut in_flight = None;
        let unpack = |piece: Option<(Arc<Allocation>, HostMatrix<T>)>| {
            let Some((buffer, host_piece)) = piece else { return Ok(()) };
            buffer.wait_to_use(false)?;
            // SAFETY: the piece is part of the caller's matrix, and the device has filled the
            // buffer.
            unsafe { host_piece.exchange(&buffer, Direction::ToHost) };
            Ok(())
        };
        for cols in pieces(shape.cols, piece_cols) {
            for rows in pieces(shape.rows, piece_rows) {
                let buffer = staging.next(context, rows.len() * cols.len() * size_of::<T>())?;
                let tight = Geometry::tight(rows.len(), cols.len());
                let staged = Untyped::new(&buffer, device.operand.element, tight)
                    .map(|operand| operand.conj_if(host.is_conjugated));
                let host_piece = host.part(rows.clone(), cols.clone())?;
                let device_piece = device.map(|operand| operand.part(rows, cols.clone()));
                if direction == Direction::ToHost {
                    self.copy_views(routine, device_piece, staged)?;
                } else {
                    // SAFETY: the piece is part of the caller's matrix, and `next` has waited for
                    // the buffer's last use.
                    unsafe { host_piece.exchange(&buffer, direction) };
                    self.copy_views(routine, staged, device_piece)?;
                }
                // With a checkpoint of its own, waiting for this piece does not wait for the next.
                self.timeline.lock().checkpoint(false)?;
                if direction == Direction::ToHost {
                    unpack(in_flight.replace((buffer, host_piece)))?;
                }
            }
        }
        unpack(in_flight)
    }
}
