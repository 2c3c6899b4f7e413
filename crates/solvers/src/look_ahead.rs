//! The right-looking loop of a large LU or QR, with a look-ahead of one panel.
//!
//! A panel is factored by one thread, and is slow for its flops. So in each step one task updates
//! the next panel and factors it, while the other tasks update the rest of the matrix in chunks of
//! columns. The factored panel is packed once, for all of them. Panels and chunks follow from the
//! shape alone, and so do the result's bits.
//!
//! ```text
//!     ┌──────┬───────┬──────┬─────────┬──────┬────┬──┐
//!     │ done │ panel │ next │  chunk  │chunk │ .. │  │
//!     └──────┴───────┴──────┴─────────┴──────┴────┴──┘
//!                     task 0   task 1  task 2
//! ```

use ferroblas_host::internal::{Loan, Machine, Pool};
use ferroblas_host::{Layout, MatMut, Scalar, Shape, threads, with_threads};
use ferroblas_kernel::internal::{StridedVec, Workers};
use std::{ops::Range, sync::OnceLock};

/// The least order at which a step has work for two threads.
pub const MIN_ORDER: usize = 300;
/// A chunk's width is a multiple of this, which every tile's width divides.
const CHUNK_UNIT: usize = 24;
/// The most units in a chunk. A wider one would not stay in L2 between its swaps and its product.
const MAX_CHUNK_UNITS: usize = 8;
/// The most bytes of packed panels. Larger ones are packed by each product instead.
const MAX_PACKED_BYTES: usize = 32 << 20;

/// The layout to pack a panel for.
pub fn layout_of<T: Scalar>(a: &MatMut<T>) -> Layout {
    if a.col_stride() == 1 { Layout::RowMajor } else { Layout::ColMajor }
}

/// Chunk `index` of `cols`, which is empty if there are fewer. They narrow towards the end, so that
/// the threads finish together.
fn chunk(cols: &Range<usize>, unit: usize, index: usize) -> Range<usize> {
    let width = |start: usize| ((cols.end - start) / (4 * unit)).clamp(1, MAX_CHUNK_UNITS) * unit;
    let next = |start: usize| cols.end.min(start + width(start));
    let start = (0..index).fold(cols.start, |start, _| next(start));
    start..next(start)
}

/// The two places in which factored panels take turns.
pub struct Storage<T> {
    start: StridedVec<T>,
    len: usize,
    _loan: Loan,
}

impl<T: Scalar> Storage<T> {
    /// Room for two panels of `len` elements, or `None` if there is no memory.
    pub fn new(len: usize) -> Option<Self> {
        let len = len.next_multiple_of(64);
        let loan = Loan::new::<T>(2 * len)?;
        Some(Self { start: StridedVec::contiguous(loan.ptr()), len, _loan: loan })
    }

    /// Whether panels of `len` elements are small enough to be kept packed.
    pub fn may_pack(len: usize) -> bool {
        len <= MAX_PACKED_BYTES / 2 / size_of::<T>()
    }
}

/// Runs the loop over a matrix of `shape`, in panels of `width` columns.
///
/// `factor` gets a panel's columns, and storage that is its own until two more panels have been
/// factored. `update` applies a factored panel to columns on its right. Calls that run at the same
/// time have different columns.
pub fn run<T: Scalar, P: Send + Sync>(
    shape: Shape,
    width: usize,
    storage: &Storage<T>,
    factor: &(dyn Fn(Range<usize>, *mut T) -> P + Sync),
    update: &(dyn Fn(&P, Range<usize>) + Sync),
) {
    let unit = if Machine::get().has_real_blocks() { CHUNK_UNIT } else { 3 };
    let order = shape.rows.min(shape.cols);
    let &Storage { start, len, .. } = storage;
    let panel_from = |col: usize| col..order.min(col + width);
    let factor_in_turn = |cols: Range<usize>| {
        let place = start.at(cols.start / width % 2 * len);
        factor(cols, place)
    };
    let mut cols = panel_from(0);
    let mut factored = Some(factor_in_turn(cols.clone()));
    while let Some(panel) = factored {
        let next_cols = panel_from(cols.end);
        let rest = next_cols.end..shape.cols;
        let chunks = (0..).take_while(|&index| !chunk(&rest, unit, index).is_empty()).count();
        let next = OnceLock::new();
        let task = |index: usize| match index.checked_sub(1) {
            Some(index) => update(&panel, chunk(&rest, unit, index)),
            None if next_cols.is_empty() => {}
            None => {
                update(&panel, next_cols.clone());
                next.get_or_init(|| factor_in_turn(next_cols.clone()));
            }
        };
        match chunks {
            // The last panel may have all threads for its products.
            0 => task(0),
            _ => Pool.run(threads(), 1 + chunks, &|index, _| with_threads(1, || task(index))),
        }
        factored = next.into_inner();
        cols = next_cols;
    }
}
