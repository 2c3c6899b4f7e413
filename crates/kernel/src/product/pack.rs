//! Copies an operand into micro-panels, in the order that [`PackedLayout`](super::PackedLayout)
//! describes, so that a tile reads each from start to end.
//!
//! There are three loops. If the source is contiguous across the lines, vectors are copied as they
//! are. If it is contiguous along the depth, it is transposed in registers. Otherwise it is copied
//! entry by entry.

use super::tile::Tiling;
use crate::simd::native::{Floats, Lanes, prefetch};
use crate::strided::Strided;
use ferroblas_types::Scalar;

/// A piece of an operand to pack, from entries of type `E` to words of the size of `T`. It is valid
/// when its entries are readable, and its micro-panels are writable whole.
#[derive(Clone, Copy)]
pub struct Packing<E, T = E> {
    /// Where the first entry goes.
    pub to: *mut T,
    /// The steps in a micro-panel, of which this piece may fill only a part.
    pub panel_depth: usize,
    /// The piece, with a row for each line.
    pub from: Strided<E>,
    /// The number of lines.
    pub rows: usize,
    /// The number of entries in each line.
    pub depth: usize,
    /// Whether to pack its conjugate.
    pub conjugate: bool,
}

/// How many source columns are read side by side: enough to write whole cache lines of a narrow
/// micro-panel, and few enough for the hardware to prefetch them all.
const STREAMS: usize = 8;
/// How many micro-panels ahead the destination of B is prefetched. Fitted on Skylake.
const PANELS_AHEAD: usize = 4;

/// Packs a piece of A, or else of the transpose of B.
///
/// # Safety
/// The piece is valid, as [`Packing`] describes.
#[inline(always)]
pub unsafe fn pack<T: Scalar, S: Floats<T::Real>, const IS_A: bool>(
    lanes: Lanes<T, S>,
    &Packing { to, panel_depth, from, rows, depth, conjugate }: &Packing<T>,
) {
    let width = if IS_A { Tiling::<T, S>::MR } else { Tiling::<T, S>::NR };
    let (whole, edge) = (rows / width * width, rows % width);
    let run = if from.rs == 1 && rows > width { STREAMS } else { depth };
    let mut start = 0;
    while start < depth {
        let cols = run.min(depth - start);
        let mut row = 0;
        // Full micro-panels have a call of their own, in which the height is a constant.
        // SAFETY: each call reads rows and columns of the piece, and writes those columns of one
        // micro-panel, which is writable whole.
        unsafe {
            while row < whole {
                let to = to.add(row * panel_depth + start * width);
                if !IS_A && run < depth {
                    // Only `STREAMS` steps of each micro-panel are written at a time, which is too
                    // little for the hardware prefetcher to follow.
                    let ahead = to.wrapping_add(PANELS_AHEAD * width * panel_depth);
                    for line in 0..(STREAMS * width * size_of::<T>()).div_ceil(64) {
                        prefetch(ahead.wrapping_byte_add(64 * line));
                    }
                }
                panel(lanes, to, width, from.skip(row, start), width, cols, conjugate);
                row += width;
            }
            if edge > 0 {
                let to = to.add(row * panel_depth + start * width);
                panel(lanes, to, width, from.skip(row, start), edge, cols, conjugate);
            }
        }
        start += cols;
    }
}

/// Copies `rows` by `cols` entries to columns that are `width` apart. It may write anything to the
/// rest of each column.
///
/// # Safety
/// The entries are readable, `rows <= width`, and `width * cols` elements are writable at `to`.
#[inline(always)]
unsafe fn panel<T: Scalar, S: Floats<T::Real>>(
    lanes: Lanes<T, S>,
    to: *mut T,
    width: usize,
    from: Strided<T>,
    rows: usize,
    cols: usize,
    conjugate: bool,
) {
    let conjugator = lanes.conjugator(conjugate);
    let len = Lanes::<T, S>::LEN;
    let block = Lanes::<T, S>::BLOCK;
    // The mask of the lanes, in a vector that starts at `$row`, that come before `$end`. It is
    // `None` if all do.
    macro_rules! lanes_before {
        ($end:expr, $row:expr) => {
            if $row + len <= $end { None } else { Some(lanes.first($end - $row)) }
        };
    }
    // SAFETY: loads stay within `rows` and `cols`, and stores within `width` and `cols`.
    unsafe {
        if from.rs == 1 {
            for col in 0..cols {
                prefetch(from.at(0, col + STREAMS));
                for vector in 0..width.div_ceil(len) {
                    let row = vector * len;
                    if row < rows {
                        let v = lanes.load_some(from.at(0, col).add(row), lanes_before!(rows, row));
                        lanes.store_some(
                            to.add(col * width + row),
                            lanes.simd.xor(v, conjugator),
                            lanes_before!(width, row),
                        );
                    }
                }
            }
        } else if from.cs == 1 && cols >= block {
            for vector in 0..width.div_ceil(len) {
                let row = vector * len;
                let mut start = 0;
                while row < rows && start < cols {
                    // Edges repeat the last row, and overlap the last columns.
                    let col = start.min(cols - block);
                    let columns = lanes.load_transposed(
                        #[inline(always)]
                        |i| from.at((row + i).min(rows - 1), 0).add(col),
                    );
                    for j in 0..block {
                        let to = to.add((col + j) * width + row);
                        lanes.store_some(
                            to,
                            lanes.simd.xor(columns[j], conjugator),
                            lanes_before!(width, row),
                        );
                    }
                    start += block;
                }
            }
        } else {
            for col in 0..cols {
                for row in 0..rows {
                    let entry = *from.at(row, col);
                    *to.add(col * width + row) = if conjugate { entry.conj() } else { entry };
                }
            }
        }
    }
}
