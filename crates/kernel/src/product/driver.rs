//! The loops around the blocks of a product.
//!
//! ```text
//! for cols in n by nc for each L3          Product::run
//!   for depth in k by barrier_depth
//!     pack the shared B, and a shared A      on all threads, then a barrier
//!     for task in the plan's grid            on all threads, then a barrier
//!       for rows in the task's by mc       Product::run_task
//!         for steps in depth by kc
//!           pack the thread's block of A
//!           GemmKernel::block              the loops by nr and by mr, around the tile
//! ```
//!
//! All depths here but `Product::k` count steps, of which each has `kr` entries: see
//! [`PackedLayout`](super::PackedLayout).

use super::descriptor::MAX_NR;
use super::epilogue::Epilogue;
use super::plan::Blocking;
use super::{Block, GemmKernel, Operand, Panels, Plan, Prefetch, SumType, aliases_in_l1};
use crate::stack_buffer::StackBuffer;
use crate::strided::{Diagonals, Strided, pieces, share};
use core::{mem::MaybeUninit, ops::Range};
use ferroblas_types::{Diag, Element, MatMut, Uplo};

/// Threads that a product may use.
///
/// # Safety
/// `run` calls `task(index, thread_id)` once for each index under `tasks`, and returns after all
/// those calls have. `thread_id` is under `threads`, and differs between calls that overlap in
/// time. `run_in_groups` does the same for each group and index.
pub unsafe trait Workers {
    /// Runs `tasks` tasks on at most `threads` threads.
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync));

    /// Runs `tasks[1]` tasks for each of `tasks[0]` groups. If it can, it runs those of one group
    /// on cores that share an L3 cache.
    fn run_in_groups(&self, threads: usize, tasks: [usize; 2], task: GroupTask) {
        let groups = tasks[0];
        self.run(threads, groups * tasks[1], &|index, thread_id| {
            task(index % groups, index / groups, thread_id);
        });
    }
}

/// It takes a group, an index in that, and a thread id.
pub type GroupTask<'a> = &'a (dyn Fn(usize, usize, usize) + Sync);

/// Runs every task on the calling thread.
pub(crate) struct SingleThread;

// SAFETY: the loop calls each task once, and no two calls overlap in time.
unsafe impl Workers for SingleThread {
    fn run(&self, _: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        (0..tasks).for_each(|index| task(index, 0));
    }
}

/// `C = alpha A B + beta C`, for all of C or for one triangle. The types are those of a
/// [`GemmKernel`].
///
/// A product is *valid* when `m`, `n` and `k` are positive, the stored entries of A and B are
/// readable, and the region of C is writable, overlaps neither A nor B, and is readable unless
/// `beta` is zero.
#[derive(Clone, Copy)]
pub struct Product<T, A = T, B = A> {
    pub(super) m: usize,
    pub(super) n: usize,
    /// The depth, in entries.
    pub(super) k: usize,
    pub(super) a: Operand<A>,
    pub(super) b: Operand<B>,
    /// The entries of C that are computed.
    pub(super) region: Diagonals,
    pub(super) c: Strided<T>,
    pub(super) alpha: T,
    pub(super) beta: T,
}

/// A product with no side longer than this needs no plan: a micro-panel of its whole depth fits a
/// [`StackBuffer`].
const SMALL: usize = StackBuffer::COLS;
/// Up to this `k` or this `n`, a small product reads A in place even if its columns alias in L1.
const TOO_SHORT_TO_THRASH: usize = 16;

/// A light product has at most this many multiplications times bytes in a word: about 2 µs of work.
const MAX_LIGHT_BYTES: usize = 384 << 10;
/// The largest order of a triangular C that is computed as a square.
const TINY_TRIANGLE: usize = 16;

/// The tiles that a product has chosen.
#[derive(Clone, Copy)]
struct Tiles<T> {
    block: unsafe fn(&Block<T>),
    /// A block may be cut between rows at multiples of this power of two.
    row_unit: usize,
    nr: usize,
    prefetch: Prefetch,
}

impl<T: Copy> Tiles<T> {
    #[inline(always)]
    fn of<A, B>(kernel: &GemmKernel<T, A, B>, uses_dots: bool, prefetch: Prefetch) -> Self {
        match kernel.dots {
            Some(dots) if uses_dots => {
                Self { block: dots.block, row_unit: 1, nr: dots.nr, prefetch }
            }
            _ => Self { block: kernel.block, row_unit: kernel.mr(), nr: kernel.nr(), prefetch },
        }
    }
}

/// The part of a product that one task computes.
struct Task<T, A> {
    rows: Range<usize>,
    cols: Range<usize>,
    steps: Range<usize>,
    /// A itself, or the packed A that the task's group shares.
    a: Operand<A>,
    /// Where this thread packs its blocks of A, if the plan has it do so.
    a_scratch: *mut T,
    /// B for `cols` and `steps`, if the plan packs it. `steps` is then at most `kc` long.
    packed_b: Option<Panels<T>>,
}

impl<T: SumType, E: Element> Product<T, E> {
    /// The product of the lines of `a` with those of `b`, which have `k` entries each.
    ///
    /// Tiles need the columns of C contiguous. If its rows are instead, this computes `Cᵀ = Bᵀ Aᵀ`.
    #[inline(always)]
    pub fn new(
        alpha: T,
        [a, b]: [Operand<E>; 2],
        k: usize,
        beta: T,
        c: MatMut<T>,
        triangle: Option<Uplo>,
    ) -> Self {
        let (m, n) = (c.rows(), c.cols());
        let transposes = c.row_stride() != 1 && m > 1 && (c.col_stride() == 1 || n == 1);
        let region =
            triangle.map_or(Diagonals::ALL, |uplo| Diagonals::ALL.triangle(uplo, Diag::NonUnit));
        Self { m, n, k, a, b, region, c: c.into(), alpha, beta }.oriented(transposes)
    }

    /// The product for all of C, computed as its transpose if `transposes`. A prepacked factor has
    /// fixed that choice, since it was packed either as A or as B.
    #[inline(always)]
    pub fn with_orientation(
        alpha: T,
        [a, b]: [Operand<E>; 2],
        k: usize,
        beta: T,
        c: MatMut<T>,
        transposes: bool,
    ) -> Self {
        let (m, n) = (c.rows(), c.cols());
        Self { m, n, k, a, b, region: Diagonals::ALL, c: c.into(), alpha, beta }
            .oriented(transposes)
    }

    #[inline(always)]
    pub(super) fn oriented(mut self, transposes: bool) -> Self {
        if transposes {
            let Self { m, n, a, b, c, region, .. } = self;
            self = Self { m: n, n: m, a: b, b: a, c: c.t(), region: region.t(), ..self };
        }
        // A column of one entry is contiguous, whatever its stride.
        if self.m == 1 {
            self.c.rs = 1;
        }
        self
    }
}

impl<T: SumType, A: Element, B: Element> Product<T, A, B> {
    /// The depth in steps of `kernel`.
    #[inline(always)]
    pub(super) fn steps(&self, kernel: &GemmKernel<T, A, B>) -> usize {
        self.k.div_ceil(kernel.a.kr())
    }

    /// Whether [`run_on_stack`](Self::run_on_stack) is faster than making a plan.
    #[inline(always)]
    pub fn is_small(&self) -> bool {
        self.m.max(self.n).max(self.k) <= SMALL && self.b.is_readable_as::<T>()
    }

    /// Whether it has so little work that a plan would not repay its making, whatever its shape.
    #[inline(always)]
    pub fn is_light(&self) -> bool {
        let multiplications = self.m.saturating_mul(self.n).saturating_mul(self.k);
        multiplications <= MAX_LIGHT_BYTES / size_of::<T>() && self.has_readable_operands()
    }

    /// Whether tiles can read both operands as ordinary strided matrices.
    #[inline(always)]
    pub(super) fn has_readable_operands(&self) -> bool {
        self.a.is_readable_as::<T>() && self.b.is_readable_as::<T>()
    }

    /// Whether tiles can update all of C in place, with no epilogue.
    #[inline(always)]
    fn writes_c_in_place(&self) -> bool {
        self.c.rs == 1 && self.region == Diagonals::ALL
    }

    /// Whether broadcast tiles can read A in place, without its columns evicting each other.
    #[inline(always)]
    fn reads_a_in_place(&self) -> bool {
        let is_long = self.k > TOO_SHORT_TO_THRASH && self.n > TOO_SHORT_TO_THRASH;
        let thrashes = is_long && aliases_in_l1::<T>(self.a.lines.cs);
        self.a.is_readable_as::<T>() && self.a.lines.rs == 1 && !thrashes
    }

    /// Multiplies with no plan, no scratch and no threads. It is right for any size, and fast for
    /// a small one.
    ///
    /// # Safety
    /// The product is valid, neither factor is prepacked, and the instruction set of `kernel` is
    /// available.
    #[inline(always)]
    pub unsafe fn run_on_stack(&self, kernel: &GemmKernel<T, A, B>) {
        // SAFETY: the product is valid and the kernel can run. `as_one_block` gives a block only
        // if the operands have the type and the strides that broadcast tiles need.
        unsafe {
            match self.as_one_block() {
                Some(block) => (kernel.block)(&block),
                None if self.is_tiny_triangle(kernel) => self.as_square_on_stack(kernel),
                None => self.pack_on_stack(kernel),
            }
        }
    }

    /// Whether C is a triangle so small that leaving out the other half would save nothing.
    #[inline(always)]
    fn is_tiny_triangle(&self, kernel: &GemmKernel<T, A, B>) -> bool {
        self.region != Diagonals::ALL
            && self.m.max(self.n) <= TINY_TRIANGLE
            && (self.m <= kernel.mr() || self.k <= TINY_TRIANGLE)
    }

    /// Computes the whole square in a buffer, and adds its triangle to C in one pass.
    ///
    /// # Safety
    /// As for [`run_on_stack`](Self::run_on_stack). C has no side over `TINY_TRIANGLE`.
    #[inline(never)]
    unsafe fn as_square_on_stack(&self, kernel: &GemmKernel<T, A, B>) {
        let mut space = MaybeUninit::<[T; TINY_TRIANGLE * TINY_TRIANGLE]>::uninit();
        let sums = Strided::columns(space.as_mut_ptr().cast(), TINY_TRIANGLE);
        let square = Self { c: sums, region: Diagonals::ALL, beta: T::zero(), ..*self };
        let &Self { m: rows, n: cols, beta, c, region, .. } = self;
        // SAFETY: the buffer holds the square, and a beta of zero keeps it from being read before
        // it is filled. C is touched only in the region.
        unsafe {
            match square.as_one_block() {
                Some(block) => (kernel.block)(&block),
                None => square.pack_on_stack(kernel),
            }
            (kernel.epilogue)(&Epilogue { rows, cols, sums, beta, c, region });
        }
    }

    /// The whole product as one block, if broadcast tiles can use A, B and C in place.
    #[inline(always)]
    pub(super) fn as_one_block(&self) -> Option<Block<T>> {
        let (a, b) = (self.a.in_place(0, 0), self.b.in_place(0, 0));
        (self.reads_a_in_place() && self.b.is_readable_as::<T>() && self.writes_c_in_place())
            .then(|| self.block(&(0..self.m), &(0..self.n), &(0..self.k), a, b))
    }

    /// Multiplies, packing a few micro-panels at a time of each operand that tiles cannot read.
    ///
    /// # Safety
    /// The product is valid, neither factor is prepacked, and the instruction set of `kernel` is
    /// available.
    #[inline(never)]
    unsafe fn pack_on_stack(&self, kernel: &GemmKernel<T, A, B>) {
        let uses_dots = self.suits_dots(kernel);
        let tiles = Tiles::of(kernel, uses_dots, Prefetch::Nothing);
        let pack_a = !uses_dots && !self.reads_a_in_place();
        let pack_b = !self.b.is_readable_as::<T>();
        let all_steps = self.steps(kernel);
        let mut a_space = StackBuffer::UNINIT;
        let mut b_space = MaybeUninit::<[T; SMALL * MAX_NR]>::uninit();
        for steps in pieces(0..all_steps, if uses_dots { all_steps } else { SMALL }) {
            // The shallower the micro-panels are, the more of them fit.
            let panels = SMALL >> steps.len().min(SMALL).next_power_of_two().ilog2();
            for rows in pieces(0..self.m, if pack_a { panels * kernel.mr() } else { self.m }) {
                let a = if pack_a {
                    // SAFETY: the block is part of the valid A. Its micro-panels have at most
                    // `SMALL` steps in all, which fit `a_space` by `GemmKernel::checked`.
                    unsafe {
                        self.a.pack(&kernel.a, a_space.ptr(), rows.clone(), steps.clone(), self.k)
                    }
                } else {
                    self.a.in_place(rows.start, steps.start)
                };
                for cols in pieces(0..self.n, if pack_b { tiles.nr } else { self.n }) {
                    let b = if pack_b {
                        let to = b_space.as_mut_ptr().cast();
                        // SAFETY: the block is part of the valid B. It is one micro-panel of at
                        // most `MAX_NR` lines and `SMALL` steps, the size of `b_space`.
                        unsafe { self.b.pack(&kernel.b, to, cols.clone(), steps.clone(), self.k) }
                    } else {
                        self.b.in_place(cols.start, steps.start)
                    };
                    // SAFETY: each operand has been packed unless `tiles` can read it in place.
                    unsafe { self.multiply(kernel, &tiles, &rows, &cols, &steps, a, b) };
                }
            }
        }
    }

    /// Multiplies as planned.
    ///
    /// # Safety
    /// The product is valid, the instruction set of `kernel` is available, `plan` was made for
    /// both, and nothing else uses the `plan.scratch_len()` elements at `scratch`.
    pub unsafe fn run(
        &self,
        kernel: &GemmKernel<T, A, B>,
        plan: &Plan,
        scratch: *mut T,
        workers: &dyn Workers,
    ) {
        let &Plan { ref blocking, ref grid, groups, .. } = plan;
        let all_steps = self.steps(kernel);
        let task_count = grid.task_count();
        let run = |tasks: usize, task: GroupTask| match groups {
            1 => workers.run(grid.threads, tasks, &|index, thread_id| task(0, index, thread_id)),
            _ => workers.run_in_groups(plan.threads(), [groups, tasks], task),
        };
        // A column of this is one thread's block of A.
        let private_a = Strided::columns(scratch, plan.private_a_len());
        let b_scratch = Strided::columns(scratch.wrapping_add(plan.b_offset()), 0);
        for cols in pieces(0..self.n, groups * blocking.nc) {
            let cols_of = |group| share(cols.clone(), blocking.nr, groups, group);
            for steps in pieces(0..all_steps, plan.barrier_depth) {
                let b_panel = |col: usize| b_scratch.at((col - cols.start) * steps.len(), 0);
                // A column of this is one step. It is indexed from step 0, although only the
                // columns for `steps` are in the scratch.
                let shared_a = |group: usize| {
                    let start = private_a.at(group * plan.shared_a_len(), 0);
                    Strided::columns(start, plan.shared_a_rows).skip(0, steps.start.wrapping_neg())
                };
                let holds_all_of_a = cols.start > 0 && plan.barrier_depth == all_steps;
                let packs_shared_a = plan.shared_a_rows > 0 && !holds_all_of_a;
                if blocking.pack_b || packs_shared_a {
                    run(grid.threads, &|group, index, _| {
                        if blocking.pack_b {
                            let part = share(cols_of(group), blocking.nr, grid.threads, index);
                            let to = b_panel(part.start);
                            // SAFETY: the parts are disjoint and start at micro-panels. The plan
                            // has room for `nc` by `kc` words of B for each group, and `steps` is
                            // at most `kc`.
                            unsafe { self.b.pack(&kernel.b, to, part, steps.clone(), self.k) };
                        }
                        if packs_shared_a {
                            let to = shared_a(group);
                            // SAFETY: each group has room for `barrier_depth` columns of its A,
                            // and each index packs other micro-panels.
                            unsafe { self.pack_shared_a(kernel, plan, steps.clone(), index, to) };
                        }
                    });
                }

                run(task_count, &|group, index, thread_id| {
                    let Blocking { kc, nr, pack_b, .. } = *blocking;
                    let a = match plan.shared_a_rows {
                        0 => self.a,
                        rows => Operand::prepacked(shared_a(group).ptr, rows, kc, self.a.conjugate),
                    };
                    // The long rows of a lower triangle go first, so that the short tasks come
                    // last and even out the threads' finishing times.
                    let index = if self.region.first == 0 { task_count - 1 - index } else { index };
                    let rows = grid.rows_of(index, self.m, kernel.mr());
                    let cols = grid.cols_of(index, cols_of(group), nr);
                    let packed_b = pack_b.then(|| {
                        Panels::packed(b_panel(cols.start), nr, steps.len(), self.b.conjugate)
                    });
                    let a_scratch = private_a.at(0, thread_id);
                    let task = Task { rows, cols, steps: steps.clone(), a, a_scratch, packed_b };
                    // SAFETY: the groups and the grid give tasks disjoint parts of C. Tasks that
                    // run at once have different thread ids, and so different blocks of
                    // `private_a`. The shared operands were packed before the last `run` returned.
                    unsafe { self.run_task(kernel, plan, task) };
                });
            }
        }
    }

    /// Packs part `index` of the shared A for `steps`. The micro-panels of all its blocks of `kc`
    /// steps are taken in the order in which they are stored, and divided evenly among the threads.
    ///
    /// # Safety
    /// The product is valid, and the instruction set of `kernel` is available. The columns `steps`
    /// of `to` are writable, and only calls with other indices use them.
    unsafe fn pack_shared_a(
        &self,
        kernel: &GemmKernel<T, A, B>,
        plan: &Plan,
        steps: Range<usize>,
        index: usize,
        to: Strided<T>,
    ) {
        let kc = plan.blocking.kc;
        let all_lines = 0..steps.len().div_ceil(kc) * plan.shared_a_rows;
        let own_lines = share(all_lines, kernel.mr(), plan.grid.threads, index);
        for (block, steps) in pieces(steps, kc).enumerate() {
            let row = |line: usize| line.saturating_sub(block * plan.shared_a_rows).min(self.m);
            let rows = row(own_lines.start)..row(own_lines.end);
            if !rows.is_empty() {
                let to = to.at(rows.start * steps.len(), steps.start);
                // SAFETY: `rows` is within A and starts a micro-panel. `shared_a_rows` is a
                // multiple of `mr`, so the columns of `to` have room for whole micro-panels.
                unsafe { self.a.pack(&kernel.a, to, rows, steps, self.k) };
            }
        }
    }

    /// # Safety
    /// The product is valid, the instruction set of `kernel` is available, and `plan` was made for
    /// both. No other thread uses the task's part of C, or the `plan.private_a_len()` elements at
    /// its `a_scratch`.
    unsafe fn run_task(&self, kernel: &GemmKernel<T, A, B>, plan: &Plan, task: Task<T, A>) {
        let blocking = &plan.blocking;
        let tiles = Tiles::of(kernel, blocking.uses_dots(), blocking.prefetch);
        let cols = task.cols;
        for rows in pieces(task.rows, blocking.mc) {
            if cols.is_empty() || self.region.rows_of_any(&cols, &rows).is_empty() {
                continue;
            }
            for steps in pieces(task.steps.clone(), blocking.kc) {
                let a = if plan.packs_private_a() {
                    // SAFETY: the block is part of the valid A, and has at most the `mc` by `kc`
                    // words that `a_scratch` holds.
                    unsafe {
                        self.a.pack(&kernel.a, task.a_scratch, rows.clone(), steps.clone(), self.k)
                    }
                } else {
                    task.a.as_stored(kernel.mr(), rows.start, &steps)
                };
                let b = task.packed_b.unwrap_or(self.b.as_stored(kernel.nr(), cols.start, &steps));
                // SAFETY: every strategy packs the operands that its tiles cannot read in place.
                unsafe { self.multiply(kernel, &tiles, &rows, &cols, &steps, a, b) };
            }
        }
    }

    #[inline(always)]
    fn block(
        &self,
        rows: &Range<usize>,
        cols: &Range<usize>,
        steps: &Range<usize>,
        a: Panels<T>,
        b: Panels<T>,
    ) -> Block<T> {
        Block {
            m: rows.len(),
            n: cols.len(),
            k: steps.len(),
            a,
            b,
            c: self.c.at(rows.start, cols.start),
            c_stride: self.c.cs,
            alpha: self.alpha,
            // Later blocks along the depth add to what the first has left.
            beta: if steps.start == 0 { self.beta } else { T::one() },
            prefetch: Prefetch::Nothing,
        }
    }

    /// Multiplies a block, whatever the strides and the region of C.
    ///
    /// # Safety
    /// The block is part of the valid product, and no other thread uses its part of C. `a` and `b`
    /// are its operands, with strides that `tiles` can read. The instruction set is available.
    #[inline(always)]
    unsafe fn multiply(
        &self,
        kernel: &GemmKernel<T, A, B>,
        tiles: &Tiles<T>,
        rows: &Range<usize>,
        cols: &Range<usize>,
        steps: &Range<usize>,
        a: Panels<T>,
        b: Panels<T>,
    ) {
        let block = Block { prefetch: tiles.prefetch, ..self.block(rows, cols, steps, a, b) };
        if self.writes_c_in_place() {
            // SAFETY: `tiles` can read the operands, and all of C is writable in contiguous
            // columns.
            unsafe { (tiles.block)(&block) }
        } else {
            let region = self.region.skip(rows.start, cols.start);
            // SAFETY: `tiles` can read the operands, and `region` is the writable part of the
            // block.
            unsafe { self.multiply_with_epilogue(kernel, tiles, &block, region) }
        }
    }

    /// Multiplies a block one column of tiles at a time. Tiles that lie wholly in the region update
    /// C in place. Those that cross its edge, and all tiles if the columns of C are not contiguous,
    /// go to a buffer, which the epilogue adds to C.
    ///
    /// The two ways round differently. Blocks start at multiples of the tile's size, so the way
    /// that a tile takes does not depend on how C was cut into tasks.
    ///
    /// # Safety
    /// `block` is valid for `tiles`, except that its C has this product's row stride and is
    /// accessible only in `region`. The instruction set of `kernel` is available.
    #[inline(never)]
    unsafe fn multiply_with_epilogue(
        &self,
        kernel: &GemmKernel<T, A, B>,
        tiles: &Tiles<T>,
        block: &Block<T>,
        region: Diagonals,
    ) {
        // The spare column leaves room to start on a cache line.
        let mut space = MaybeUninit::<[u8; StackBuffer::COLUMN_BYTES * (MAX_NR + 1)]>::uninit();
        let aligned = space.as_mut_ptr().map_addr(|address| address.next_multiple_of(64));
        let buffer = Strided::columns(aligned.cast::<T>(), StackBuffer::rows::<T>());
        let c = Strided { ptr: block.c, ..self.c };
        let all_rows = 0..block.m;
        let round_down = |row: usize| row & !(tiles.row_unit - 1);
        let round_up = |row: usize| block.m.min(round_down(row + tiles.row_unit - 1));
        for cols in pieces(0..block.n, tiles.nr) {
            // The rows that the first and the last of these columns have in the region.
            let first = region.rows(cols.start, &all_rows);
            let last = region.rows(cols.end - 1, &all_rows);
            if first.start == last.end {
                continue;
            }
            let (start, end) = (round_down(first.start), round_up(last.end));
            let inside_end = if first.end == block.m { block.m } else { round_down(first.end) };
            let inside = round_up(last.start)..inside_end;
            let inside = if c.rs == 1 && !inside.is_empty() { inside } else { end..end };
            let part = |rows: &Range<usize>| Block {
                m: rows.len(),
                n: cols.len(),
                a: Panels { ptr: block.a.line(rows.start), ..block.a },
                b: Panels { ptr: block.b.line(cols.start), ..block.b },
                c: c.at(rows.start, cols.start),
                ..*block
            };
            if !inside.is_empty() {
                // SAFETY: the part starts at a micro-panel of each operand, and its columns of C
                // are contiguous and wholly in the region.
                unsafe { (tiles.block)(&part(&inside)) };
            }
            for edge in [start..inside.start, inside.end..end] {
                for rows in pieces(edge, StackBuffer::rows::<T>()) {
                    let to_buffer = Block {
                        c: buffer.ptr,
                        c_stride: buffer.cs,
                        beta: T::zero(),
                        ..part(&rows)
                    };
                    // SAFETY: the part starts at a micro-panel of each operand, and fits the
                    // buffer, which a beta of zero keeps from being read.
                    unsafe { (tiles.block)(&to_buffer) };
                    let to_c = Epilogue {
                        rows: rows.len(),
                        cols: cols.len(),
                        sums: buffer,
                        beta: block.beta,
                        c: c.skip(rows.start, cols.start),
                        region: region.skip(rows.start, cols.start),
                    };
                    // SAFETY: the tiles have filled the buffer, and C is touched only in the
                    // region.
                    unsafe { (kernel.epilogue)(&to_c) };
                }
            }
        }
    }
}
