//! Packs a block of a symmetric or Hermitian matrix, of which only one triangle is stored.
//!
//! Each micro-panel meets the diagonal in a square. To the left of the square all its entries are
//! below the diagonal, and to the right all are above it, so the general packer takes each side
//! either from the stored triangle or from its transpose. Only the square goes entry by entry.
//!
//! ```text
//!                    depth →
//!                  ┌─────────┬───┬─────────────┐
//!     micro-panel  │  below  │ ╲ │    above    │
//!                  ├─────────┴───┼───┬─────────┤
//!     micro-panel  │    below    │ ╲ │  above  │
//!                  └─────────────┴───┴─────────┘
//! ```

use super::{Packer, Packing};
use crate::simd::native::opaque;
use crate::strided::{Strided, pieces};
use core::ops::Range;
use ferroblas_types::{Scalar, Uplo};

/// A block to pack. It is valid when the stored entries of the block and of its mirror image are
/// readable, and its micro-panels are writable whole.
pub struct SymmetricPacking<E, T> {
    /// Where the block's first entry goes.
    pub to: *mut T,
    /// The whole matrix, from its entry (0, 0).
    pub stored: Strided<E>,
    /// The triangle that is stored.
    pub uplo: Uplo,
    /// Whether the other triangle is its conjugate, and the diagonal is real.
    pub hermitian: bool,
    pub lines: Range<usize>,
    pub depth: Range<usize>,
}

/// Where the entries on one side of the diagonal are read from.
#[derive(Clone, Copy)]
struct Source<T> {
    entries: Strided<T>,
    conjugate: bool,
}

/// # Safety
/// The instruction set of `packer` is available, and `job` is valid.
pub unsafe fn pack_symmetric<T: Scalar>(packer: &Packer<T, T>, job: &SymmetricPacking<T, T>) {
    let width = packer.layout.width;
    let stored = job.stored;
    let hermitian = T::IS_COMPLEX && job.hermitian;
    let direct = Source { entries: stored, conjugate: false };
    let mirrored = Source { entries: stored.t(), conjugate: hermitian };
    let (below, above) =
        if job.uplo == Uplo::Lower { (direct, mirrored) } else { (mirrored, direct) };

    let panel_depth = job.depth.len();
    // The place of an entry in a line that starts a micro-panel.
    let place = |line: usize, col: usize| {
        let panel = (line - job.lines.start) * panel_depth;
        job.to.wrapping_add(panel + (col - job.depth.start) * width)
    };
    let pack_side = |lines: &Range<usize>, cols: Range<usize>, source: Source<T>| {
        if cols.is_empty() {
            return;
        }
        let side = Packing {
            to: place(lines.start, cols.start),
            panel_depth,
            from: source.entries.skip(lines.start, cols.start),
            rows: lines.len(),
            depth: cols.len(),
            conjugate: source.conjugate,
        };
        // SAFETY: `lines` starts a micro-panel of the block. The side lies wholly below or wholly
        // above the diagonal, and `source` reads it from the stored triangle.
        unsafe { (packer.general)(&side) }
    };
    // Packs both sides of the square in which `lines` meet the diagonal, and returns its columns.
    let pack_sides = |lines: &Range<usize>, cols: &Range<usize>| {
        let [start, end] = [lines.start, lines.end].map(|at| at.clamp(cols.start, cols.end));
        pack_side(lines, cols.start..start, below);
        pack_side(lines, end..cols.end, above);
        start..end
    };

    let crossing = pack_sides(&job.lines, &job.depth);
    if crossing.is_empty() {
        return;
    }
    for panel in pieces(job.lines.clone(), width) {
        for col in pack_sides(&panel, &crossing) {
            // Indexed by the row of the matrix.
            let to = place(panel.start, col).wrapping_sub(panel.start);
            let copy = |rows: Range<usize>, Source { entries, conjugate }: Source<T>| {
                for row in rows {
                    // Keeps the compiler from vectorising a loop of a few iterations.
                    let row = opaque(row as isize) as usize;
                    // SAFETY: `entries` has this side of the diagonal in the stored triangle, and
                    // `row` is a line of the micro-panel.
                    unsafe {
                        let entry = *entries.at(row, col);
                        *to.wrapping_add(row) = if conjugate { entry.conj() } else { entry };
                    }
                }
            };
            copy(panel.start..col, above);
            copy(col..panel.end, below);
            if hermitian {
                // SAFETY: the diagonal is stored, and `col` is also a line of the micro-panel.
                unsafe { *to.wrapping_add(col) = T::from_real((*stored.at(col, col)).re()) };
            }
        }
    }
}
