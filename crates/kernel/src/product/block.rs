//! The macro-kernel: covers a block of C with broadcast tiles.
//!
//! The outer loop takes `nr` columns at a time, and the inner one runs down them, `mr` rows at a
//! time. So one micro-panel of B stays in L1 while the block of A passes it from L2. The inner loop
//! is part of the tile's function, which takes a [`Run`] of equal tiles. Each smaller height and
//! width has a tile of its own, so edges need no buffer.

use super::tile::{Run, STREAM_BYTES, TileFn, Tiling};
use crate::simd::native::{Accumulate, Floats, Lanes, prefetch};
use crate::strided::Strided;
use ferroblas_types::Scalar;

/// An operand as tiles read it: lines (A's rows, B's columns) that run along the depth, grouped in
/// micro-panels of one tile's size.
#[derive(Clone, Copy)]
pub struct Panels<T> {
    /// The first entry of the first line.
    pub ptr: *const T,
    /// From a line to the next in its micro-panel.
    pub line_stride: isize,
    /// From an entry of a line to the next.
    pub depth_stride: isize,
    /// Times the index of a line that starts a micro-panel, this is that micro-panel's offset.
    pub panel_stride: isize,
    /// Whether the operand is the conjugate of what is stored.
    pub conjugate: bool,
}

impl<T> Panels<T> {
    /// The rows of `lines`, unpacked.
    #[inline(always)]
    pub fn in_place(lines: Strided<T>, conjugate: bool) -> Self {
        let Strided { ptr, rs, cs } = lines;
        Self { ptr, line_stride: rs, depth_stride: cs, panel_stride: rs, conjugate }
    }

    /// What a packer wrote at `ptr`, in micro-panels of `width` lines.
    #[inline(always)]
    pub fn packed(ptr: *const T, width: usize, depth: usize, conjugate: bool) -> Self {
        let depth_stride = width as isize;
        let panel_stride = depth as isize;
        Self { ptr, line_stride: 1, depth_stride, panel_stride, conjugate }
    }

    /// Whether a micro-panel may start at any line, as is also so in a packed one of depth 1.
    #[inline(always)]
    fn is_in_place(&self) -> bool {
        self.panel_stride == self.line_stride
    }

    /// The address of `line`, which starts a micro-panel unless the operand is in place.
    #[inline(always)]
    pub fn line(&self, line: usize) -> *const T {
        self.ptr.wrapping_offset((line as isize).wrapping_mul(self.panel_stride))
    }
}

/// `C = alpha A B + beta C` for operands that fit the caches.
///
/// A block is valid when `m`, `n` and `k` are positive, the entries of A and B are readable, and
/// those of C are writable, apart from A and B, and readable unless `beta` is zero. Broadcast tiles
/// need A's `line_stride` to be 1; dot-product tiles need both operands in place with a
/// `depth_stride` of 1.
#[derive(Clone, Copy)]
pub struct Block<T> {
    /// The rows of C.
    pub m: usize,
    /// The columns of C.
    pub n: usize,
    /// The depth.
    pub k: usize,
    /// The rows of A.
    pub a: Panels<T>,
    /// The columns of B.
    pub b: Panels<T>,
    /// The first entry of C, whose columns are contiguous.
    pub c: *mut T,
    /// From a column of C to the next.
    pub c_stride: isize,
    /// The factor of the product.
    pub alpha: T,
    /// The factor of C.
    pub beta: T,
    /// What the tiles should prefetch.
    pub prefetch: Prefetch,
}

/// What tiles fetch ahead.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Prefetch {
    /// Nothing, because the operands are in L1 or L2.
    #[default]
    Nothing,
    /// A packed A, the next micro-panel of B, and C.
    Panels,
    /// The next rows of an A that is read once, in place.
    A,
    /// The next columns of a B that is read once, in place.
    B,
}

impl<T> Block<T> {
    /// The run of one tile, `rows` high, at an entry of C.
    #[inline(always)]
    pub(super) fn tile_at(&self, row: usize, col: usize, rows: usize) -> Run<T> {
        let c = Strided { ptr: self.c, rs: 1, cs: self.c_stride }.at(row, col);
        let (a, b) = (self.a.line(row), self.b.line(col));
        Run { a, b, c, a_step: 0, b_step: 0, c_step: 0, count: 1, rows }
    }

    /// `count` tiles from `first` downwards.
    #[inline(always)]
    pub(super) fn down(&self, first: Run<T>, count: usize) -> Run<T> {
        let rows = first.rows as isize;
        Run { a_step: rows.wrapping_mul(self.a.panel_stride), c_step: rows, count, ..first }
    }

    /// `count` tiles, `cols` wide, from `first` to the right.
    #[inline(always)]
    pub(super) fn across(&self, first: Run<T>, cols: usize, count: usize) -> Run<T> {
        let b_step = (cols as isize).wrapping_mul(self.b.panel_stride);
        Run { b_step, c_step: (cols as isize).wrapping_mul(self.c_stride), count, ..first }
    }
}

/// The tile of this size that is fastest on `block`'s strides.
#[inline(always)]
pub(super) fn tile<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>>(
    block: &Block<T>,
    rows: usize,
    cols: usize,
) -> TileFn<T> {
    let mr = Tiling::<T, S>::MR;
    let nr = Tiling::<T, S>::NR;
    let len = Lanes::<T, S>::LEN;
    if block.prefetch == Prefetch::A && rows == mr {
        let tiles: &'static _ = &Tiling::<T, S, A>::STREAMED;
        return tiles[cols - 1];
    }
    let is_packed = block.a.depth_stride == mr as isize;
    if block.prefetch == Prefetch::Panels && rows == mr && cols == nr && is_packed {
        if block.b.depth_stride == 1 {
            return Tiling::<T, S, A>::PACKED_A;
        } else if block.b.depth_stride == nr as isize && block.b.line_stride == 1 {
            return Tiling::<T, S, A>::PACKED;
        }
    }
    let tiles: &'static _ = &Tiling::<T, S, A>::ANY;
    tiles[if rows < len { 0 } else { rows.div_ceil(len) }][cols - 1]
}

/// Multiplies a block.
///
/// # Safety
/// `S` and `A` are available, and `block` is valid for broadcast tiles.
pub unsafe fn block<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>>(block: &Block<T>) {
    let m = block.m;
    let n = block.n;
    let mr = Tiling::<T, S>::MR;
    let is_wide = 2 * m <= mr && block.b.is_in_place();
    // A block of one tile is handled here, where no registers need saving for a loop.
    // SAFETY: the block is valid. Each arm's condition gives the sizes that its function requires.
    unsafe {
        match is_wide {
            _ if m > mr => by_columns::<T, S, A>(block),
            true if n > Tiling::<T, S, A>::WIDE => one_row::<T, S, A, true>(block),
            false if n > Tiling::<T, S>::NR => one_row::<T, S, A, false>(block),
            _ => tile::<T, S, A>(block, m, n)(block, &block.tile_at(0, 0, m)),
        }
    }
}

/// The width and the number of the next equal tiles, of at most `nr` columns, when `left` remain.
///
/// A narrow tile has too few sums to hide their latency, so where B can be cut anywhere the last
/// two columns of tiles share what is left.
#[inline(always)]
pub(super) fn next_tiles<T>(b: &Panels<T>, left: usize, nr: usize) -> (usize, usize) {
    match left {
        _ if left <= nr => (left, 1),
        _ if !b.is_in_place() || left.is_multiple_of(nr) => (nr, left / nr),
        _ if left < 2 * nr => (left.div_ceil(2), 2 - left % 2),
        _ => (nr, left / nr - 1),
    }
}

/// For `Prefetch::B`, prefetches each row of B at `STREAM_BYTES` past column `col`.
#[inline(always)]
fn prefetch_rows<T>(block: &Block<T>, col: usize) {
    for depth in 0..if block.prefetch == Prefetch::B { block.k as isize } else { 0 } {
        let row = block.b.line(col).wrapping_offset(depth.wrapping_mul(block.b.depth_stride));
        prefetch(row.wrapping_byte_add(STREAM_BYTES));
    }
}

/// Multiplies a block that is one tile high.
///
/// # Safety
/// As for [`block`], with at most `MR` rows. If `WIDE`, it has at most half that, and B is in
/// place.
#[inline(never)]
unsafe fn one_row<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>, const WIDE: bool>(
    block: &Block<T>,
) {
    let mut col = 0;
    let nr = if WIDE { Tiling::<T, S, A>::WIDE } else { Tiling::<T, S>::NR };
    while col < block.n {
        let (cols, count) = next_tiles(&block.b, block.n - col, nr);
        let count = if block.prefetch == Prefetch::B { 1 } else { count };
        let run = block.across(block.tile_at(0, col, block.m), cols, count);
        prefetch_rows(block, col);
        // SAFETY: each run lies within the valid block, starts at a micro-panel of each operand,
        // and goes to the tile of its size.
        unsafe { tile::<T, S, A>(block, block.m, cols)(block, &run) };
        col += cols * count;
    }
}

/// Takes a column of tiles at a time, so that B's micro-panel stays in L1.
///
/// # Safety
/// As for [`block`], with more rows than a tile has.
#[inline(never)]
unsafe fn by_columns<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>>(block: &Block<T>) {
    let m = block.m;
    let mut col = 0;
    let mut mr = Tiling::<T, S>::MR;
    let mut nr = Tiling::<T, S>::NR;
    // Wide tiles of half the height save a second pass over A.
    let is_wide = nr < block.n && block.n <= Tiling::<T, S, A>::WIDE;
    if is_wide
        && block.prefetch == Prefetch::Nothing
        && block.a.is_in_place()
        && block.b.is_in_place()
    {
        (mr, nr) = (mr / 2, block.n);
    }
    let (whole, edge) = (m >> mr.trailing_zeros(), m & (mr - 1));
    while col < block.n {
        let (cols, count) = next_tiles(&block.b, block.n - col, Tiling::<T, S>::NR);
        let (cols, count) = if nr == block.n { (nr, 1) } else { (cols, count) };
        let full = tile::<T, S, A>(block, mr, cols);
        for _ in 0..count {
            prefetch_rows(block, col);
            // SAFETY: each run lies within the valid block, starts at a micro-panel of each
            // operand, and goes to the tile of its size.
            unsafe {
                full(block, &block.down(block.tile_at(0, col, mr), whole));
                if edge > 0 {
                    tile::<T, S, A>(block, edge, cols)(block, &block.tile_at(m - edge, col, edge));
                }
            }
            col += cols;
        }
    }
}
