//! Carries out a product: the loops around the blocks.

use super::{Block, Panels, Plan, plan::aliases};
use crate::{strided::Strided, table::Kernels};
use core::{mem::MaybeUninit, ops::Range};
use ferroblas_types::{MatMut, MatRef, Scalar};

/// Threads that a product may use.
///
/// # Safety
/// `run` calls `task(index, seat)` once for each index under `tasks`, and returns after them all.
/// `seat` is under `threads`, and calls that overlap in time have different seats.
pub unsafe trait Workers {
    /// Runs `tasks` tasks on at most `threads` threads.
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync));
}

/// A factor of a product, as lines that run along the depth: A itself, or the transpose of B.
#[derive(Clone, Copy)]
pub struct Operand<T> {
    /// The stored matrix.
    pub lines: Strided<T>,
    /// Whether the factor is its conjugate.
    pub conjugate: bool,
}

impl<T: Scalar> From<MatRef<'_, T>> for Operand<T> {
    #[inline(always)]
    fn from(lines: MatRef<'_, T>) -> Self {
        Self { lines: lines.into(), conjugate: lines.is_conjugated() }
    }
}

impl<T> Operand<T> {
    #[inline(always)]
    fn in_place(&self, line: usize, depth: usize) -> Panels<T> {
        Panels::in_place(self.lines.skip(line, depth), self.conjugate)
    }
}

/// `C = alpha A B + beta C`.
///
/// A product is valid when `m`, `n` and `k` are positive, the entries of A and B are readable, and
/// those of C are writable, apart from A and B, and readable unless `beta` is zero.
#[derive(Clone, Copy)]
pub struct Product<T> {
    pub(super) m: usize,
    pub(super) n: usize,
    pub(super) k: usize,
    pub(super) a: Operand<T>,
    pub(super) b: Operand<T>,
    pub(super) c: Strided<T>,
    alpha: T,
    beta: T,
}

/// No side of a small product is longer than this.
const SMALL: usize = 64;

/// Stack space for one micro-panel of A in a small product: the tallest tile has 256 bytes a column.
#[repr(align(64))]
struct StackPanel([MaybeUninit<u8>; 256 * SMALL]);

impl<T: Scalar> Product<T> {
    /// The product of views whose shapes fit.
    #[inline(always)]
    pub fn new(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) -> Self {
        let (m, n, k) = (c.rows(), c.cols(), a.cols());
        let (a, b, c) = (a.into(), b.t().into(), Strided::from(c));
        let mut product = Self { m, n, k, a, b, c, alpha, beta };
        // Tiles want the columns of C contiguous; if its rows are, they compute the transpose.
        if c.rs != 1 && m > 1 && (c.cs == 1 || n == 1) {
            product = Self { m: n, n: m, a: b, b: a, c: c.t(), ..product };
        }
        if product.m == 1 {
            product.c.rs = 1;
        }
        product
    }

    /// Whether [`run_on_stack`](Self::run_on_stack) is the fastest way.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.m.max(self.n).max(self.k) <= SMALL
    }

    /// Whether dot-product tiles are possible, and faster than transposing A.
    pub(super) fn suits_dots(&self, kernels: &Kernels<T>) -> bool {
        let possible = self.a.lines.cs == 1 && self.b.lines.cs == 1;
        let idle_lanes = self.m < kernels.lanes && self.k >= 4 * kernels.lanes;
        // Both costs grow with the rows: summing across lanes with `n`, transposing with `k`.
        possible && (idle_lanes || self.k / 2 >= self.n.saturating_mul(kernels.lanes))
    }

    /// Multiplies with no plan, no scratch and no thread. Right for any size, fast when small.
    ///
    /// # Safety
    /// The product is valid, and the instruction set of `kernels` is available.
    #[inline(always)]
    pub unsafe fn run_on_stack(&self, kernels: &Kernels<T>) {
        // SAFETY: the caller's promise, and the strides that broadcast tiles need.
        unsafe {
            let thrashes = self.k > 16 && self.n > 16 && aliases::<T>(self.a.lines.cs);
            if self.a.lines.rs == 1 && self.c.rs == 1 && !thrashes {
                let (a, b) = (self.a.in_place(0, 0), self.b.in_place(0, 0));
                (kernels.block)(&self.block(0..self.m, 0..self.n, 0..self.k, a, b));
            } else {
                self.pack_on_stack(kernels);
            }
        }
    }

    /// # Safety
    /// As for `run_on_stack`.
    #[inline(never)]
    unsafe fn pack_on_stack(&self, kernels: &Kernels<T>) {
        if self.suits_dots(kernels) {
            let (a, b) = (self.a.in_place(0, 0), self.b.in_place(0, 0));
            let block = self.block(0..self.m, 0..self.n, 0..self.k, a, b);
            // SAFETY: the caller's promise, and `suits_dots` checked the strides.
            return unsafe { self.multiply(kernels.dot_block, kernels, &block) };
        }
        let mut space = StackPanel([MaybeUninit::uninit(); _]);
        let (packed, mr) = (space.0.as_mut_ptr().cast::<T>(), kernels.mr);
        debug_assert!(mr * SMALL * size_of::<T>() <= size_of::<StackPanel>());
        for depth in pieces(0..self.k, SMALL) {
            for rows in pieces(0..self.m, mr) {
                let from = self.a.lines.skip(rows.start, depth.start);
                let a = Panels::packed(packed, mr, depth.len(), self.a.conjugate);
                let b = self.b.in_place(0, depth.start);
                // SAFETY: a part of the valid product, and one micro-panel fits `space`.
                unsafe {
                    (kernels.pack_a)(packed, from, rows.len(), depth.len());
                    let block = self.block(rows, 0..self.n, depth.clone(), a, b);
                    self.multiply(kernels.block, kernels, &block);
                }
            }
        }
    }

    /// Multiplies as planned.
    ///
    /// # Safety
    /// The product is valid, the instruction set of `kernels` is available, `plan` was made for
    /// both, and `plan.scratch_len()` elements at `scratch` are this call's alone.
    pub unsafe fn run(
        &self,
        kernels: &Kernels<T>,
        plan: &Plan,
        scratch: *mut T,
        workers: &dyn Workers,
    ) {
        let (mr, nr) = (kernels.mr, kernels.nr);
        // Column `seat` is that thread's block of A; B's block follows the last.
        let scratch = Strided::columns(scratch, plan.a_len());
        let packed_b = scratch.skip(0, plan.threads);
        for cols in pieces(0..self.n, plan.nc) {
            // Threads meet whenever they need another block of B packed, and otherwise never.
            for slab in pieces(0..self.k, if plan.pack_b { plan.kc } else { self.k }) {
                if plan.pack_b {
                    workers.run(plan.threads, plan.threads, &|task, _| {
                        let part = share(0..cols.len(), nr, plan.threads, task);
                        let from = self.b.lines.skip(cols.start + part.start, slab.start);
                        let to = packed_b.at(part.start * slab.len(), 0);
                        // SAFETY: each task packs micro-panels of its own, within `nc` by `kc`.
                        unsafe { (kernels.pack_b)(to, from, part.len(), slab.len()) };
                    });
                }
                workers.run(plan.threads, plan.row_tasks * plan.col_tasks, &|task, seat| {
                    let rows = share(0..self.m, mr, plan.row_tasks, task / plan.col_tasks);
                    let part = share(cols.clone(), nr, plan.col_tasks, task % plan.col_tasks);
                    let b = plan.pack_b.then(|| {
                        let first = packed_b.at((part.start - cols.start) * slab.len(), 0);
                        Panels::packed(first, nr, slab.len(), self.b.conjugate)
                    });
                    let packed_a = scratch.at(0, seat);
                    // SAFETY: tasks write disjoint parts of C, and a seat has one task at a time.
                    unsafe { self.run_part(kernels, plan, rows, part, slab.clone(), packed_a, b) };
                });
            }
        }
    }

    /// One task: the sum over `slab` for a part of C.
    ///
    /// # Safety
    /// As for `run`. No other thread uses this part of C, or the `plan.a_len()` elements at
    /// `packed_a`. `packed_b`, if any, is B for `cols` and `slab`, which is then at most `kc` deep.
    unsafe fn run_part(
        &self,
        kernels: &Kernels<T>,
        plan: &Plan,
        rows: Range<usize>,
        cols: Range<usize>,
        slab: Range<usize>,
        packed_a: *mut T,
        packed_b: Option<Panels<T>>,
    ) {
        if cols.is_empty() {
            return;
        }
        let tiles = if plan.dots { kernels.dot_block } else { kernels.block };
        for rows in pieces(rows, plan.mc) {
            for depth in pieces(slab.clone(), plan.kc) {
                let mut a = self.a.in_place(rows.start, depth.start);
                if plan.pack_a {
                    let from = self.a.lines.skip(rows.start, depth.start);
                    // SAFETY: at most `mc` by `kc` entries of A, and `mc` is whole micro-panels.
                    unsafe { (kernels.pack_a)(packed_a, from, rows.len(), depth.len()) };
                    a = Panels::packed(packed_a, kernels.mr, depth.len(), self.a.conjugate);
                }
                let b = packed_b.unwrap_or(self.b.in_place(cols.start, depth.start));
                let block = self.block(rows.clone(), cols.clone(), depth, a, b);
                let block = Block { prefetch: plan.prefetch, ..block };
                // SAFETY: a part of the valid product; the plan packs what `tiles` cannot read.
                unsafe { self.multiply(tiles, kernels, &block) };
            }
        }
    }

    #[inline(always)]
    fn block(
        &self,
        rows: Range<usize>,
        cols: Range<usize>,
        depth: Range<usize>,
        a: Panels<T>,
        b: Panels<T>,
    ) -> Block<T> {
        let (m, n, k) = (rows.len(), cols.len(), depth.len());
        let beta = if depth.start == 0 { self.beta } else { T::ONE };
        let c = self.c.at(rows.start, cols.start);
        Block { m, n, k, a, b, c, c_stride: self.c.cs, alpha: self.alpha, beta, prefetch: false }
    }

    /// Runs `tiles` on a block of this product, whatever the strides of C.
    ///
    /// # Safety
    /// `block` is valid for `tiles`, except that its C has this product's row stride.
    #[inline(always)]
    unsafe fn multiply(&self, tiles: unsafe fn(&Block<T>), kernels: &Kernels<T>, block: &Block<T>) {
        // SAFETY: the caller's promise.
        unsafe { if self.c.rs == 1 { tiles(block) } else { self.scatter(tiles, kernels, block) } }
    }

    /// Takes C through a buffer, a tile at a time.
    ///
    /// # Safety
    /// As for `multiply`.
    #[inline(never)]
    unsafe fn scatter(&self, tiles: unsafe fn(&Block<T>), kernels: &Kernels<T>, block: &Block<T>) {
        let mut space = [MaybeUninit::<[f64; 32]>::uninit(); 6];
        debug_assert!(kernels.mr * kernels.nr * size_of::<T>() <= size_of_val(&space));
        let buffer = Strided::columns(space.as_mut_ptr().cast::<T>(), kernels.mr);
        for cols in pieces(0..block.n, kernels.nr) {
            for rows in pieces(0..block.m, kernels.mr) {
                let c = Strided { ptr: block.c, ..self.c }.skip(rows.start, cols.start);
                let (m, n) = (rows.len(), cols.len());
                let a = Panels { ptr: block.a.line(rows.start), ..block.a };
                let b = Panels { ptr: block.b.line(cols.start), ..block.b };
                let entries = (0..n).flat_map(|j| (0..m).map(move |i| (i, j)));
                // SAFETY: one tile of the block, which fits the buffer.
                unsafe {
                    if block.beta != T::ZERO {
                        entries.clone().for_each(|(i, j)| *buffer.at(i, j) = *c.at(i, j));
                    }
                    tiles(&Block { m, n, a, b, c: buffer.ptr, c_stride: buffer.cs, ..*block });
                    entries.for_each(|(i, j)| *c.at(i, j) = *buffer.at(i, j));
                }
            }
        }
    }
}

/// `range` in consecutive pieces of `len`, the last one shorter.
#[inline(always)]
pub fn pieces(mut range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    core::iter::from_fn(move || {
        let piece = range.start..range.start + len.min(range.len());
        range.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

/// Part `index` of `range` cut into `parts` that are as equal as whole `unit`s allow.
#[inline]
pub fn share(range: Range<usize>, unit: usize, parts: usize, index: usize) -> Range<usize> {
    let units = range.len().div_ceil(unit);
    let (each, extra) = (units / parts, units % parts);
    let cut = |part: usize| range.end.min(range.start + (part * each + part.min(extra)) * unit);
    cut(index)..cut(index + 1)
}
