//! Covers a block of C with broadcast tiles.

use super::tile::{Run, TileFn, Tiling};
use crate::simd::native::{Accumulate, Floats, Lanes};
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
    /// From a micro-panel to the next, divided by the lines in a full one.
    pub panel_stride: isize,
    /// Whether the operand is the conjugate of what is stored.
    pub conjugate: bool,
}

impl<T> Panels<T> {
    /// The rows of `lines`, where they are.
    #[inline(always)]
    pub fn in_place(lines: Strided<T>, conjugate: bool) -> Self {
        let Strided { ptr, rs, cs } = lines;
        Self { ptr, line_stride: rs, depth_stride: cs, panel_stride: rs, conjugate }
    }

    /// What a packer wrote at `ptr`, in micro-panels of `width` lines.
    #[inline(always)]
    pub fn packed(ptr: *const T, width: usize, depth: usize, conjugate: bool) -> Self {
        let (depth_stride, panel_stride) = (width as isize, depth as isize);
        Self { ptr, line_stride: 1, depth_stride, panel_stride, conjugate }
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
    /// Whether the operands may be far from the core, so that prefetching repays its instructions.
    pub prefetch: bool,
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
fn tile<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>>(
    block: &Block<T>,
    rows: usize,
    cols: usize,
) -> TileFn<T> {
    let (mr, nr, len) = (Tiling::<T, S>::MR, Tiling::<T, S>::NR, Lanes::<T, S>::LEN);
    if block.prefetch && rows == mr && cols == nr && block.a.depth_stride == mr as isize {
        if block.b.depth_stride == 1 {
            return Tiling::<T, S, A>::PACKED_A;
        } else if block.b.depth_stride == nr as isize && block.b.line_stride == 1 {
            return Tiling::<T, S, A>::PACKED;
        }
    }
    let tiles: &'static _ = &Tiling::<T, S, A>::ANY;
    tiles[if rows < len { 0 } else { rows.div_ceil(len) }][cols - 1]
}

/// Multiplies a block, a column of tiles at a time, so that B's micro-panel stays in L1.
///
/// # Safety
/// `S` and `A` are available, and `block` is valid for broadcast tiles.
pub unsafe fn block<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>>(block: &Block<T>) {
    let (mr, nr) = (Tiling::<T, S>::MR, Tiling::<T, S>::NR);
    let (m, n) = (block.m, block.n);
    let in_place = block.b.panel_stride == block.b.line_stride;
    let mut col = 0;
    while col < n {
        // A narrow tile has too few sums to hide their latency, so where B can be cut anywhere the
        // last two columns of tiles share what is left.
        let left = n - col;
        let (cols, count) = match left {
            _ if left <= nr => (left, 1),
            _ if !in_place || left.is_multiple_of(nr) => (nr, left / nr),
            _ if left < 2 * nr => (left.div_ceil(2), 2 - left % 2),
            _ => (nr, left / nr - 1),
        };
        // SAFETY: the runs below cover rows `0..m` of columns `col..col + cols * count`, once.
        unsafe {
            if m <= mr {
                let run = block.across(block.tile_at(0, col, m), cols, count);
                tile::<T, S, A>(block, m, cols)(block, &run);
                col += cols * count;
                continue;
            }
            let (full, edge) = (tile::<T, S, A>(block, mr, cols), m % mr);
            for _ in 0..count {
                full(block, &block.down(block.tile_at(0, col, mr), m / mr));
                if edge > 0 {
                    tile::<T, S, A>(block, edge, cols)(block, &block.tile_at(m - edge, col, edge));
                }
                col += cols;
            }
        }
    }
}
