//! Carries out a product: the loops around the blocks.

use super::{Block, Operand, Panels, Plan, Prefetch, aliases};
use crate::strided::{Diagonals, Strided, pieces, share};
use crate::table::{Kernels, StackBuffer};
use crate::vector::Axpby;
use core::{mem::MaybeUninit, ops::Range};
use ferroblas_types::{Diag, MatMut, Scalar, Uplo};

/// Threads that a product may use.
///
/// # Safety
/// `run` calls `task(index, thread_id)` once for each index under `tasks`, and returns after them all.
/// `thread_id` is under `threads`, and calls that overlap in time have different seats.
pub unsafe trait Workers {
    /// Runs `tasks` tasks on at most `threads` threads.
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync));
}

/// The calling thread alone.
pub(crate) struct SingleThread;

// SAFETY: the calls do not overlap.
unsafe impl Workers for SingleThread {
    fn run(&self, _: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        (0..tasks).for_each(|index| task(index, 0));
    }
}

/// `C = alpha A B + beta C`, for all of C or one triangle.
///
/// A product is valid when `m`, `n` and `k` are positive, what is stored of A and B is readable,
/// and the region of C is writable, apart from A and B, and readable unless `beta` is zero.
#[derive(Clone, Copy)]
pub struct Product<T> {
    pub(super) m: usize,
    pub(super) n: usize,
    pub(super) k: usize,
    pub(super) a: Operand<T>,
    pub(super) b: Operand<T>,
    pub(super) region: Diagonals,
    pub(super) c: Strided<T>,
    alpha: T,
    beta: T,
}

/// No side of a small product is longer than this.
const SMALL: usize = StackBuffer::COLS;
/// The most columns that a tile may have. It sizes the buffers on the stack.
pub(crate) const MAX_NR: usize = 6;

impl<T: Scalar> Product<T> {
    /// The product, `k` deep, of the lines of `a` with those of `b`.
    #[inline(always)]
    pub fn new(
        alpha: T,
        [a, b]: [Operand<T>; 2],
        k: usize,
        beta: T,
        c: MatMut<T>,
        triangle: Option<Uplo>,
    ) -> Self {
        let (m, n) = (c.rows(), c.cols());
        // Tiles want the columns of C contiguous; if its rows are, they compute the transpose.
        let transposes = c.row_stride() != 1 && m > 1 && (c.col_stride() == 1 || n == 1);
        let region =
            triangle.map_or(Diagonals::ALL, |uplo| Diagonals::ALL.triangle(uplo, Diag::NonUnit));
        Self { m, n, k, a, b, region, c: c.into(), alpha, beta }.oriented(transposes)
    }

    /// The product of all of C, or of its transpose, whichever way C lies.
    #[inline(always)]
    pub(crate) fn as_packed(
        alpha: T,
        [a, b]: [Operand<T>; 2],
        k: usize,
        beta: T,
        c: MatMut<T>,
        transposes: bool,
    ) -> Self {
        let (m, n, region) = (c.rows(), c.cols(), Diagonals::ALL);
        Self { m, n, k, a, b, region, c: c.into(), alpha, beta }.oriented(transposes)
    }

    #[inline(always)]
    fn oriented(mut self, transposes: bool) -> Self {
        if transposes {
            let Self { m, n, a, b, c, region, .. } = self;
            self = Self { m: n, n: m, a: b, b: a, c: c.t(), region: region.t(), ..self };
        }
        if self.m == 1 {
            self.c.rs = 1;
        }
        self
    }

    /// Whether [`run_on_stack`](Self::run_on_stack) is the fastest way.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.m.max(self.n).max(self.k) <= SMALL && self.b.is_general()
    }

    /// Whether tiles can read both operands where they are.
    #[inline(always)]
    pub(super) fn is_plain(&self) -> bool {
        self.a.is_general() && self.b.is_general()
    }

    /// Whether tiles can write all of C where it is.
    #[inline(always)]
    fn is_direct(&self) -> bool {
        self.c.rs == 1 && self.region == Diagonals::ALL
    }

    /// Whether dot-product tiles are possible, and faster than transposing A.
    pub(super) fn suits_dots(&self, kernels: &Kernels<T>) -> bool {
        let possible = self.is_plain() && self.a.lines.cs == 1 && self.b.lines.cs == 1;
        let idle_lanes = self.m < kernels.lanes && self.k >= 4 * kernels.lanes;
        // Both costs grow with the rows: summing across lanes with `n`, transposing with `k`.
        possible && (idle_lanes || self.k / 2 >= self.n.saturating_mul(kernels.lanes))
    }

    /// Multiplies with no plan, no scratch and no thread. Right for any size, fast when small.
    ///
    /// # Safety
    /// The product is valid, neither factor is in slabs, and the instruction set of `kernels` is
    /// available.
    #[inline(always)]
    pub unsafe fn run_on_stack(&self, kernels: &Kernels<T>) {
        // SAFETY: the caller's promise, and the strides that broadcast tiles need.
        unsafe {
            match self.as_one_block() {
                Some(block) => (kernels.block)(&block),
                None => self.pack_on_stack(kernels),
            }
        }
    }

    /// The whole product, if broadcast tiles can take all its operands where they are.
    #[inline(always)]
    pub(super) fn as_one_block(&self) -> Option<Block<T>> {
        let (a, b) = (self.a.in_place(0, 0), self.b.in_place(0, 0));
        (self.can_read_a() && self.b.is_general() && self.is_direct())
            .then(|| self.block(&(0..self.m), &(0..self.n), &(0..self.k), a, b))
    }

    /// Whether broadcast tiles can read A where it is, without its columns evicting each other.
    #[inline(always)]
    fn can_read_a(&self) -> bool {
        let thrashes = self.k > 16 && self.n > 16 && aliases::<T>(self.a.lines.cs);
        self.a.is_general() && self.a.lines.rs == 1 && !thrashes
    }

    /// # Safety
    /// As for `run_on_stack`.
    #[inline(never)]
    unsafe fn pack_on_stack(&self, kernels: &Kernels<T>) {
        let dots = self.suits_dots(kernels);
        let (mr, nr) =
            (kernels.mr, if dots { super::dot_tile::dot_cols::<T>() } else { kernels.nr });
        let (pack_a, pack_b) = (!dots && !self.can_read_a(), !self.b.is_general());
        let plan = Plan { dots, nr, ..Plan::default() };
        let mut a_space = StackBuffer::UNINIT;
        let mut b_space = MaybeUninit::<[T; SMALL * MAX_NR]>::uninit();
        for depth in pieces(0..self.k, if dots { self.k } else { SMALL }) {
            for rows in pieces(0..self.m, if pack_a { mr } else { self.m }) {
                // SAFETY: parts of the valid product, and each space holds a micro-panel.
                unsafe {
                    let a = match pack_a {
                        true => {
                            self.a.pack(kernels, true, a_space.ptr(), rows.clone(), depth.clone())
                        }
                        false => self.a.in_place(rows.start, depth.start),
                    };
                    for cols in pieces(0..self.n, if pack_b { nr } else { self.n }) {
                        let to = b_space.as_mut_ptr().cast();
                        let b = match pack_b {
                            true => self.b.pack(kernels, false, to, cols.clone(), depth.clone()),
                            false => self.b.in_place(cols.start, depth.start),
                        };
                        self.multiply(kernels, &plan, &rows, &cols, &depth, a, b);
                    }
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
        let (mr, nr) = (kernels.mr, plan.nr);
        let packed_b = Strided::columns(scratch.wrapping_add(plan.all_a_len()), 0);
        // A column is one depth of a shared A, or else one thread's block.
        let packed_a = Strided::columns(scratch, plan.shared_rows + plan.a_len());
        let tasks = plan.tasks();
        for cols in pieces(0..self.n, plan.nc) {
            // Threads meet whenever they need more of a shared operand packed, and otherwise never.
            for slab in pieces(0..self.k, plan.slab) {
                let panel_of = |col: usize| packed_b.at((col - cols.start) * slab.len(), 0);
                let shared_a = packed_a.skip(0, slab.start.wrapping_neg());
                let has_a = plan.shared_rows == 0 || (cols.start > 0 && plan.slab == self.k);
                if plan.pack_b || !has_a {
                    workers.run(plan.threads, plan.threads, &|task, _| {
                        let part = share(cols.clone(), nr, plan.threads, task);
                        // SAFETY: each task packs micro-panels of its own, within the plan's
                        // scratch.
                        unsafe {
                            if plan.pack_b {
                                self.b.pack(
                                    kernels,
                                    false,
                                    panel_of(part.start),
                                    part,
                                    slab.clone(),
                                );
                            }
                            if !has_a {
                                self.pack_share_of_a(kernels, plan, slab.clone(), task, shared_a);
                            }
                        }
                    });
                }
                let a = match plan.shared_rows {
                    0 => self.a,
                    rows => Operand::slabs(shared_a.ptr, rows, plan.kc, self.a.conjugate),
                };
                let product = Self { a, ..*self };
                workers.run(plan.threads, tasks, &|task, thread_id| {
                    // The longest rows of a triangle go first, so that short tasks even out the
                    // end.
                    let task = if self.region.first == 0 { tasks - 1 - task } else { task };
                    let rows = plan.rows_of(task, self.m, mr);
                    let part = share(cols.clone(), nr, plan.col_tasks, task % plan.col_tasks);
                    let packed =
                        || Panels::packed(panel_of(part.start), nr, slab.len(), self.b.conjugate);
                    let (a, b) = (packed_a.at(0, thread_id), plan.pack_b.then(packed));
                    // SAFETY: tasks write disjoint parts of C, and a thread_id has one task at a time.
                    unsafe { product.run_part(kernels, plan, rows, part, slab.clone(), a, b) };
                });
            }
        }
    }

    /// Packs one thread's share of a slab of A: so many micro-panels, in the order of their places.
    ///
    /// # Safety
    /// As for `run`, and the slab's columns of `to` are scratch.
    unsafe fn pack_share_of_a(
        &self,
        kernels: &Kernels<T>,
        plan: &Plan,
        slab: Range<usize>,
        thread: usize,
        to: Strided<T>,
    ) {
        let all = 0..slab.len().div_ceil(plan.kc) * plan.shared_rows;
        let own = share(all, kernels.mr, plan.threads, thread);
        for (nth, depth) in pieces(slab, plan.kc).enumerate() {
            let row = |at: usize| at.saturating_sub(nth * plan.shared_rows).min(self.m);
            let rows = row(own.start)..row(own.end);
            if !rows.is_empty() {
                let to = to.at(rows.start * depth.len(), depth.start);
                // SAFETY: the caller's promise.
                unsafe { self.a.pack(kernels, true, to, rows, depth) };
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
        for rows in pieces(rows, plan.mc) {
            if cols.is_empty() || self.region.rows_of_any(&cols, &rows).is_empty() {
                continue;
            }
            for depth in pieces(slab.clone(), plan.kc) {
                // SAFETY: a part of the valid product, of at most `mc` by `kc` entries of A, and
                // the plan packs what its tiles cannot read.
                unsafe {
                    let a = match plan.a_len() > 0 {
                        true => self.a.pack(kernels, true, packed_a, rows.clone(), depth.clone()),
                        false => self.a.at_rest(kernels.mr, rows.start, &depth),
                    };
                    let b = packed_b.unwrap_or(self.b.at_rest(kernels.nr, cols.start, &depth));
                    self.multiply(kernels, plan, &rows, &cols, &depth, a, b);
                }
            }
        }
    }

    #[inline(always)]
    fn block(
        &self,
        rows: &Range<usize>,
        cols: &Range<usize>,
        depth: &Range<usize>,
        a: Panels<T>,
        b: Panels<T>,
    ) -> Block<T> {
        let (m, n, k) = (rows.len(), cols.len(), depth.len());
        let beta = if depth.start == 0 { self.beta } else { T::ONE };
        let c = self.c.at(rows.start, cols.start);
        let (c_stride, prefetch) = (self.c.cs, Prefetch::Nothing);
        Block { m, n, k, a, b, c, c_stride, alpha: self.alpha, beta, prefetch }
    }

    /// Multiplies a block, whatever the strides and the region of C.
    ///
    /// # Safety
    /// `a` and `b` are the block's operands, as the plan's tiles need them.
    #[inline(always)]
    unsafe fn multiply(
        &self,
        kernels: &Kernels<T>,
        plan: &Plan,
        rows: &Range<usize>,
        cols: &Range<usize>,
        depth: &Range<usize>,
        a: Panels<T>,
        b: Panels<T>,
    ) {
        let block = Block { prefetch: plan.prefetch, ..self.block(rows, cols, depth, a, b) };
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_direct() {
                true => (if plan.dots { kernels.dot_block } else { kernels.block })(&block),
                false => {
                    self.by_strips(kernels, plan, &block, self.region.skip(rows.start, cols.start))
                }
            }
        }
    }

    /// Multiplies a block a column of tiles at a time. Tiles that cross the edge of the region, or
    /// whose columns are not contiguous, go to a buffer that is then added to C. Blocks start on
    /// the grid of tiles, so which tiles those are does not depend on how C was cut.
    ///
    /// # Safety
    /// `block` is valid within `region`, except that its C has this product's row stride.
    #[inline(never)]
    unsafe fn by_strips(
        &self,
        kernels: &Kernels<T>,
        plan: &Plan,
        block: &Block<T>,
        region: Diagonals,
    ) {
        // The spare column leaves room to start on a cache line.
        let mut space = MaybeUninit::<[u8; StackBuffer::COLUMN_BYTES * (MAX_NR + 1)]>::uninit();
        let aligned = space.as_mut_ptr().map_addr(|address| address.next_multiple_of(64));
        let buffer = Strided::columns(aligned.cast::<T>(), StackBuffer::rows::<T>());
        let (tiles, unit) =
            if plan.dots { (kernels.dot_block, 1) } else { (kernels.block, kernels.mr) };
        let (all, c) = (0..block.m, Strided { ptr: block.c, ..self.c });
        // The unit is a power of two.
        let (down, up) = (
            |row: usize| row & !(unit - 1),
            |row: usize| block.m.min((row + unit - 1) & !(unit - 1)),
        );
        for cols in pieces(0..block.n, plan.nr) {
            let (first, last) = (region.rows(cols.start, &all), region.rows(cols.end - 1, &all));
            if first.start == last.end {
                continue;
            }
            let (start, end) = (down(first.start), up(last.end));
            let inside =
                up(last.start)..if first.end == block.m { block.m } else { down(first.end) };
            let inside = if c.rs == 1 && !inside.is_empty() { inside } else { end..end };
            let part = |rows: &Range<usize>| Block {
                m: rows.len(),
                n: cols.len(),
                a: Panels { ptr: block.a.line(rows.start), ..block.a },
                b: Panels { ptr: block.b.line(cols.start), ..block.b },
                c: c.at(rows.start, cols.start),
                ..*block
            };
            // SAFETY: parts of the block that start on a micro-panel; those in the buffer fit it.
            unsafe {
                if !inside.is_empty() {
                    tiles(&part(&inside));
                }
                for edge in [start..inside.start, inside.end..end] {
                    for rows in pieces(edge, buffer.cs as usize) {
                        tiles(&Block {
                            c: buffer.ptr,
                            c_stride: buffer.cs,
                            beta: T::ZERO,
                            ..part(&rows)
                        });
                        (kernels.axpby)(&Axpby {
                            beta: block.beta,
                            diagonals: region.skip(rows.start, cols.start),
                            ..Axpby::copy(
                                rows.len(),
                                cols.len(),
                                buffer,
                                c.skip(rows.start, cols.start),
                            )
                        });
                    }
                }
            }
        }
    }
}
