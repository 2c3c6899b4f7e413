//! The loops around the tiles of a matmul.
//!
//! ```text
//! for cols in n by nc
//!   pack those columns of B, for all of k       on all threads, then a barrier
//!   for task in the plan's grid                 on all threads, then a barrier
//!     for rows in the task's by mc
//!       for depth in k by kc                    usually once
//!         pack the block of A                   unless the weights are packed
//!         for strip in the task's cols by nr
//!           tiles, down the strip
//!           the epilogue, after the last depth  the strip's sums are in L1
//! ```

use super::dot_tile::{ByteDots, MAX_VECTORS};
use super::factors::{PanelsOfA, flip_for};
use super::finish::{Finish, RowTerms};
use super::plan::{ALIGN, Arithmetic, MatmulPlan};
use super::step::word_of_ones;
use super::tile::{Upcoming, WordBlock};
use super::widening_tile::{NarrowRows, WideningBlock};
use crate::product::{Block, Panels, Prefetch, Workers};
use crate::simd::native::prefetch;
use crate::strided::{Strided, StridedVec, pieces, share};
use core::ops::Range;
use ferroblas_types::{ElementType, internal::Addend};

/// What the tasks of `nc` columns share.
#[derive(Clone, Copy)]
struct Columns {
    /// It has a row for each line, from the first of these columns.
    b: Strided<u32>,
    column_sums: StridedVec<i32>,
    /// A line of B whose entries are all one.
    ones: Strided<u32>,
}

impl Columns {
    fn skip(self, cols: usize) -> Self {
        Self { b: self.b.skip(cols, 0), column_sums: self.column_sums.skip(cols), ..self }
    }
}

/// A block of `f32` for gemm's tiles, which adds to the sums unless it starts the depth.
fn f32_block(
    [m, n]: [usize; 2],
    depth: &Range<usize>,
    a: Panels<f32>,
    b: Strided<u32>,
    sums: Strided<u32>,
) -> Block<f32> {
    Block {
        m,
        n,
        k: depth.len(),
        a,
        b: Panels::in_place(b.skip(0, depth.start).cast(), false),
        c: sums.ptr.cast(),
        c_stride: sums.cs,
        alpha: 1.0,
        beta: if depth.start == 0 { 0.0 } else { 1.0 },
        prefetch: Prefetch::Nothing,
    }
}

impl MatmulPlan<'_> {
    /// Carries the problem out.
    ///
    /// # Safety
    /// The problem's D came from a mutable view, none of its arrays is a batch, and nothing else
    /// uses the [`scratch_len`](Self::scratch_len) words at `scratch`.
    pub unsafe fn run(&self, scratch: *mut u32, workers: &dyn Workers) {
        let [m, n, _] = self.problem.sizes();
        let [mr, nr] = [self.kernels.gemm().mr(), self.kernels.gemm().nr()];
        let [column_sums, packed_b, first_own] =
            self.shared_layout().map(|at| scratch.wrapping_add(at));
        let own_scratch = Strided::columns(first_own, self.thread_layout.len);
        let offsets = self.arithmetic.offsets();
        if offsets.is_some_and(|it| it.needs_row_sums(&self.problem)) {
            let ones = word_of_ones(self.kernels.integers.parts);
            // SAFETY: the scratch starts with room for a line.
            (0..self.line_stride).for_each(|at| unsafe { scratch.add(at).write(ones) });
        }
        let sums_b = offsets.is_some_and(|it| it.needs_column_sums(&self.problem));
        let in_place = self.problem.b.entries.as_words().filter(|_| self.reads_b_in_place);
        let [row_tasks, col_tasks] = self.tasks;
        for cols in pieces(0..n, self.nc) {
            let packed = Strided::columns(packed_b, self.line_stride).t();
            let columns = Columns {
                b: in_place.map_or(packed, |b| b.skip(cols.start, 0)),
                column_sums: StridedVec::contiguous(column_sums.cast()),
                ones: Strided::columns(scratch, 0).t(),
            };
            if self.problem.has_sums() && (sums_b || !self.reads_b_in_place) {
                let parts = self.threads.min(cols.len().div_ceil(nr));
                workers.run(parts, parts, &|index, _| {
                    let lines = share(cols.clone(), 1, parts, index);
                    let own = columns.skip(lines.start - cols.start);
                    // SAFETY: the parts are disjoint, and the scratch has room for `nc` lines.
                    unsafe { self.pack_b(lines, own.b, own.column_sums.ptr) };
                });
            }
            workers.run(self.threads, row_tasks * col_tasks, &|index, thread_id| {
                let own_cols = share(cols.clone(), nr, col_tasks, index / row_tasks);
                let columns = columns.skip(own_cols.start - cols.start);
                let all_rows = share(0..m, mr, row_tasks, index % row_tasks);
                for rows in pieces(all_rows, self.mc).filter(|_| !own_cols.is_empty()) {
                    // SAFETY: tasks have disjoint parts of D, and those that run at once have
                    // different thread ids. B was packed before the last `run` returned.
                    unsafe {
                        self.run_block(rows, &own_cols, columns, own_scratch.at(0, thread_id))
                    };
                }
            });
        }
    }

    /// Computes up to `mc` rows of some columns.
    ///
    /// # Safety
    /// No other thread uses that block of D, or `own`, which is a thread's scratch. `columns`
    /// starts at the first of `cols`, and has been packed.
    unsafe fn run_block(
        &self,
        rows: Range<usize>,
        cols: &Range<usize>,
        columns: Columns,
        own: *mut u32,
    ) {
        let Self { problem, kernels, thread_layout: layout, .. } = self;
        let k = if problem.has_sums() { problem.sizes()[2] } else { 0 };
        let all_sums = Strided::columns(own.wrapping_add(layout.sums), self.mc + ALIGN);
        let row_terms = RowTerms::at(own.wrapping_add(layout.row_terms), self.mc);
        let sums_of = |strip: &Range<usize>| {
            all_sums.skip(0, if self.kc < k { strip.start - cols.start } else { 0 })
        };
        let mut job = Finish {
            problem,
            rows: rows.clone(),
            cols: cols.clone(),
            sums: all_sums,
            offsets: self.arithmetic.offsets(),
            row_terms,
            column_sums: columns.column_sums.ptr,
        };
        // Strips are as equal as they can be, since a narrow tile cannot hide its latency.
        let strip_count = cols.len().div_ceil(kernels.gemm().nr());
        let (width, wider) = (cols.len() / strip_count, cols.len() % strip_count);
        let start_of = |index: usize| cols.start + index * width + index.min(wider);
        let strips = (0..strip_count).map(|index| start_of(index)..start_of(index + 1));

        // SAFETY: the block is the problem's, and the layout has room for `mc` rows of row terms
        // and of the sums that are kept. Each strip's sums are complete before its epilogue.
        unsafe {
            let in_d = self.sums_in_d().filter(|_| k > 0 && !self.streams_a);
            if in_d.is_none() {
                (kernels.fetch_row_terms)(&job);
            }
            if k == 0 {
                return strips.for_each(|strip| {
                    all_sums.ptr.write_bytes(0, strip.len() * (self.mc + ALIGN));
                    job.cols = strip;
                    (kernels.finish)(&job);
                });
            } else if self.streams_a {
                self.multiply_by_dots(&job, columns, own);
                return (kernels.finish)(&job);
            }
            for depth in pieces(0..k, self.kc) {
                let a = self.block_of_a(&rows, &depth, own);
                self.sum_rows(&job, &depth, a, columns);
                let correction = in_d.and_then(|_| self.correction(row_terms, rows.len()));
                let mut block = self.word_block(rows.len(), &depth, a, columns.b, all_sums);
                block.is_in_d = in_d.is_some();
                let (upcoming, bytes) = self.upcoming(&rows, &depth);
                let tile_count = strip_count * rows.len().div_ceil(kernels.gemm().mr());
                block.upcoming = Upcoming::new(upcoming, bytes, tile_count * block.steps);
                let b = block.b;
                // The next strip is prefetched if it is more or less one run.
                let line_words = usize::try_from(b.rs).ok().filter(|&it| it <= 2 * block.steps);
                let strip_bytes = line_words.unwrap_or(0) * size_of::<u32>() * kernels.gemm().nr();
                let upcoming_b = Upcoming::new(
                    b.ptr.cast(),
                    strip_bytes,
                    tile_count / strip_count * block.steps,
                );
                let finishes = depth.end == k && in_d.is_none();
                for strip in strips.clone() {
                    let sums = in_d.map_or(sums_of(&strip), |d| d.skip(rows.start, strip.start));
                    block.n = strip.len();
                    block.b = b.skip(strip.start - cols.start, 0);
                    block.upcoming_b =
                        upcoming_b.starting_at(b.at(strip.end - cols.start, 0).cast());
                    block.sums = sums;
                    block.start = if depth.start > 0 { Some(sums) } else { correction };
                    if finishes {
                        self.prefetch_result(&rows, &strip);
                    }
                    self.multiply(&mut block);
                    if finishes {
                        job.cols = strip;
                        job.sums = sums;
                        job.column_sums = columns.column_sums.at(job.cols.start - cols.start);
                        (kernels.finish)(&job);
                    }
                }
            }
        }
    }

    /// D as words, if its entries are the plain sums, but for a [`correction`](Self::correction).
    /// Tiles then store them there.
    fn sums_in_d(&self) -> Option<Strided<u32>> {
        let problem = &self.problem;
        let d = problem.d;
        let has_type = match self.arithmetic.offsets() {
            None => d.element == ElementType::F32 && problem.has_gemm_epilogue(),
            // The sums of A's rows must be complete before the first tile.
            Some(offsets) => {
                d.element == ElementType::I32
                    && !offsets.needs_column_sums(problem)
                    && problem.b.zero_points.is_none()
                    && (offsets.b == 0 || self.kc >= problem.sizes()[2])
            }
        };
        let is_plain = problem.alpha == 1.0 && problem.c().is_none();
        (has_type && is_plain && d.bytes.rs == 4).then(|| Strided {
            ptr: d.bytes.ptr.cast(),
            rs: 1,
            cs: d.bytes.cs / 4,
        })
    }

    /// Flipping the signs of B adds an offset to each of its entries, and so that offset times the
    /// sum of a row of A to each result. This gives the column that tiles start from to cancel it.
    ///
    /// # Safety
    /// The row terms have `rows` complete sums, if B's signs are flipped.
    unsafe fn correction(&self, row_terms: RowTerms, rows: usize) -> Option<Strided<u32>> {
        let offset = self.arithmetic.offsets().map(|it| it.b).filter(|&offset| offset != 0)?;
        // SAFETY: B's signs are flipped, so these sums have been written. They are this thread's.
        let sums = unsafe { core::slice::from_raw_parts_mut(row_terms.sums, rows) };
        sums.iter_mut().for_each(|sum| *sum = sum.wrapping_mul(-offset));
        Some(Strided::columns(row_terms.sums.cast(), 0))
    }

    /// The memory of A that the block after this one reads, if that is one run.
    fn upcoming(&self, rows: &Range<usize>, depth: &Range<usize>) -> (*const u8, usize) {
        let a = &self.problem.a.entries;
        let line_bytes = a.shape.cols * a.element.size();
        let next_rows = rows.len().min(a.shape.rows - rows.end);
        let start = match a.packed_from(rows.end, 0) {
            Some(panels) => panels.words.cast(),
            None if a.has_contiguous_rows() && a.bytes.rs == line_bytes as isize => {
                a.bytes.at(rows.end, 0)
            }
            None => return (a.bytes.ptr, 0),
        };
        // Each block of the depth prefetches its share of the next rows.
        let bytes_before =
            |depth: usize| next_rows * depth * a.element.size() / a.element.numbers();
        (start.wrapping_add(bytes_before(depth.start)), bytes_before(depth.len()))
    }

    /// Asks for a strip of D and of C, if their columns are contiguous.
    fn prefetch_result(&self, rows: &Range<usize>, cols: &Range<usize>) {
        let c = if let Addend::Matrix(c) = &self.problem.addend { Some(c) } else { None };
        for array in [Some(&self.problem.d), c].into_iter().flatten() {
            let bytes =
                if array.bytes.rs == array.size() { rows.len() * array.element.size() } else { 0 };
            for col in cols.clone() {
                let start = array.bytes.at(rows.start, col);
                (0..bytes).step_by(64).for_each(|offset| prefetch(start.wrapping_add(offset)));
            }
        }
    }

    /// The job of the broadcast tiles on one column, which adds to the sums unless it starts the
    /// depth.
    fn word_block(
        &self,
        m: usize,
        depth: &Range<usize>,
        a: PanelsOfA,
        b: Strided<u32>,
        sums: Strided<u32>,
    ) -> WordBlock {
        let kr = self.arithmetic.kr();
        WordBlock {
            m,
            n: 1,
            steps: depth.len().div_ceil(kr),
            a: a.words,
            panel_steps: a.panel_steps,
            b: b.skip(0, depth.start / kr),
            part_stride: self.part_stride,
            sums,
            is_in_d: false,
            start: (depth.start > 0).then_some(sums),
            upcoming: Upcoming::new(a.words.cast(), 0, 1),
            upcoming_b: Upcoming::new(b.ptr.cast(), 0, 1),
        }
    }

    /// # Safety
    /// The block is valid, and its operands have the form of the plan's arithmetic.
    unsafe fn multiply(&self, block: &mut WordBlock) {
        let tiles = match self.arithmetic {
            Arithmetic::Integers(_) => self.kernels.integers.block,
            Arithmetic::Bf16Pairs => self.kernels.bf16_block.expect("the plan has found it"),
            Arithmetic::F32 => self.kernels.f32_block,
        };
        // SAFETY: the caller's promise, and a table has only kernels that can run.
        unsafe { tiles(block) }
    }

    /// Adds a block of A to the sums of its rows, if those are needed.
    ///
    /// # Safety
    /// `a` has the job's rows and this depth, and the line of ones has been filled.
    unsafe fn sum_rows(&self, job: &Finish, depth: &Range<usize>, a: PanelsOfA, columns: Columns) {
        if !job.offsets.is_some_and(|it| it.needs_row_sums(&self.problem)) {
            return;
        }
        let to = Strided::columns(job.row_terms.sums.cast(), 0);
        let rows = job.rows.len();
        // SAFETY: the row terms have `mc` rows, which are whole vectors. Packed weights have a sum
        // for each row.
        unsafe {
            match self.problem.a.entries.packed_sums() {
                Some(sums) => sums.add(job.rows.start).copy_to_nonoverlapping(to.ptr, rows),
                None => self.multiply(&mut self.word_block(rows, depth, a, columns.ones, to)),
            }
        }
    }

    /// Computes a job's sums from the contiguous rows of A.
    ///
    /// # Safety
    /// The job is valid, and has at most [`MAX_VECTORS`] columns, which `columns` starts at. `own`
    /// is the thread's scratch.
    unsafe fn multiply_by_dots(&self, job: &Finish, columns: Columns, own: *mut u32) {
        let factor = &self.problem.a;
        let a = &factor.entries;
        let [n, k] = [job.cols.len(), factor.shape().cols];
        if let Arithmetic::Integers(offsets) = self.arithmetic {
            let block = ByteDots {
                m: job.rows.len(),
                n,
                k,
                a: a.bytes.skip(job.rows.start, 0),
                flip: flip_for(offsets.a),
                b: columns.b,
                part_stride: self.part_stride,
                sums: job.sums,
                row_sums: job.row_terms.sums.cast(),
                has_offsets: offsets.a != 0 || offsets.needs_row_sums(&self.problem),
            };
            // SAFETY: for these tiles B is always packed, and so is padded to whole vectors.
            return unsafe { (self.kernels.integers.dots)(&block) };
        }
        if self.widens_in_registers {
            let rows = match a.packed_from(job.rows.start, 0) {
                Some(panels) => NarrowRows::Packed(panels.words),
                None => NarrowRows::InPlace(a.bytes.skip(job.rows.start, 0)),
            };
            let block = WideningBlock {
                m: job.rows.len(),
                n,
                k,
                element: a.element,
                a: rows,
                b: columns.b.cast(),
                sums: job.sums.cast(),
            };
            // SAFETY: the plan chose this for such an A, and `mc` is whole micro-panels.
            return unsafe { (self.kernels.widening_block)(&block) };
        }
        let dots = self.kernels.gemm().dots.expect("f32 has them").block;
        if self.thread_layout.narrow_panel == 0 {
            let lines =
                Strided { ptr: a.bytes.at(job.rows.start, 0).cast(), rs: a.bytes.rs / 4, cs: 1 };
            let a = Panels::in_place(lines, false);
            let block = f32_block([job.rows.len(), n], &(0..k), a, columns.b, job.sums);
            // SAFETY: a plan without room to widen A has an A of `f32`, whose rows are contiguous.
            return unsafe { dots(&Block { prefetch: Prefetch::A, ..block }) };
        }
        let widened = Strided::columns(own.cast::<f32>(), self.kc).t();
        for rows in pieces(job.rows.clone(), MAX_VECTORS) {
            for depth in pieces(0..k, self.kc) {
                let first = depth.start / a.element.numbers();
                let bytes = depth.len() / a.element.numbers() * a.element.size();
                for (index, row) in rows.clone().enumerate() {
                    let later = a.bytes.at(row + MAX_VECTORS, first);
                    (0..bytes).step_by(64).for_each(|offset| prefetch(later.wrapping_add(offset)));
                    let to = widened.at(index, 0);
                    // SAFETY: A has the row, and the scratch has `MAX_VECTORS` lines of `kc`.
                    unsafe {
                        self.widen_line(factor, row, depth.clone(), a.bytes.at(row, first), to)
                    };
                }
                let sums = job.sums.skip(rows.start - job.rows.start, 0);
                let a = Panels::in_place(widened, false);
                // SAFETY: both operands are contiguous along this depth, and the sums have the
                // rows.
                unsafe { dots(&f32_block([rows.len(), n], &depth, a, columns.b, sums)) };
            }
        }
    }
}
