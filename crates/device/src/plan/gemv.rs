//! gemv, trmv and symv, for single problems. `kernels/portable/gemv.cu` has a sketch of the grid.

use super::planner::{Planner, Scalars, general, log2_covering, matrix, triangle};
use crate::catalog::params::{Flags, GemvParams};
use crate::catalog::{Family, Kernel, THREADS};
use crate::memory::Operand;
use ferroblas_types::{Uplo, c64};

// These were fitted to an H100.
/// The columns are cut into ranges until there are about this many blocks.
const GEMV_BLOCKS: usize = 2048;
/// The same for symv, in which half of the blocks are outside the triangle.
const SYMV_BLOCKS: usize = 8192;
/// A range of columns is a multiple of this many steps of a block.
const MIN_STEPS_PER_BLOCK: usize = 4;
/// The lanes for a column-major A. They leave 32 adjacent threads down a column.
const COL_MAJOR_LANES: usize = 8;
/// The lanes for adding up partial sums, which have few rows and would otherwise take few blocks.
const PARTIAL_SUM_LANES: usize = 32;
/// The least lanes for a row-major A, which then read at least one cache line together.
const MIN_ROW_MAJOR_LANES: usize = 32;
/// The symv kernel is written for 32 rows of threads.
const LOG2_SYMV_THREAD_ROWS: u32 = 5;

// The direct kernel is taken where it is quicker by these figures. Times are in µs.
/// The latency of one round of loads.
const DIRECT_ROUND: f32 = 0.55;
/// The blocks that a multiprocessor holds.
const DIRECT_BLOCKS_PER_SM: usize = 4;
/// A multiprocessor's time for each 32-byte sector that it asks for.
const DIRECT_SECTOR: f32 = 0.0016;
/// What the tiled kernels and their second launch take more than the direct one, whatever the size.
const TILED_OVERHEAD: f32 = 3.5;
/// Their time for each byte that a multiprocessor reads.
const TILED_BYTE: f32 = 0.000_045;
/// The direct kernel counts rows and columns in `int`.
const MAX_DIRECT_SIDE: usize = 1 << 30;

/// The steps that a block of a tiled kernel makes.
fn steps(kernel: Kernel, params: &GemvParams) -> usize {
    params.cols_per_block.div_ceil(kernel.items() * (THREADS >> params.log2_thread_rows))
}

impl Planner<'_> {
    /// `y = alpha A x + beta y`, for the part of A that `a_flags` names. If that is a triangle, `x`
    /// may be `y`.
    pub fn gemv(&mut self, a: Operand, a_flags: Flags, x: Operand, y: Operand, scalars: Scalars) {
        if scalars.alpha == c64::ZERO || a.shape().is_empty() {
            return self.scale(scalars.beta, y);
        }
        if let Some(log2_rows) = self.choose_direct_rows(a, a_flags) {
            if a_flags == Flags::NONE {
                return self.direct_gemv(log2_rows, a_flags, [a, x, y], scalars);
            }
            return self.with_copy(x, false, 1, |planner, x| {
                planner.direct_gemv(log2_rows, a_flags, [a, x, y], scalars);
            });
        }
        let kernel = self.kernel(Family::Gemv, y.element);
        let mut params = self.gemv_grid(kernel, a, COL_MAJOR_LANES, GEMV_BLOCKS);
        params.a = matrix(a, a_flags);
        params.x = general(x);
        let ranges = a.cols().div_ceil(params.cols_per_block);
        // trmv overwrites its x, so it always goes through partial sums.
        if ranges == 1 && a_flags == Flags::NONE {
            params.y = general(y);
            params.epilogue = scalars.epilogue(kernel);
            return self.launch_looping(
                kernel,
                params.blocks_down,
                steps(kernel, &params),
                &params,
            );
        }
        self.with_scratch(y.element, [y.rows(), ranges], |planner, partials| {
            params.y = general(partials);
            params.epilogue = Scalars::OVERWRITE.epilogue(kernel);
            let blocks = params.blocks_down * ranges;
            planner.launch_looping(kernel, blocks, steps(kernel, &params), &params);
            planner.add_partial_sums(partials, y, scalars);
        });
    }

    /// The same for a symmetric or Hermitian A, whose triangle `uplo` is read once.
    pub fn symv(
        &mut self,
        uplo: Uplo,
        is_hermitian: bool,
        [a, x, y]: [Operand; 3],
        scalars: Scalars,
    ) {
        if scalars.alpha == c64::ZERO || a.shape().is_empty() {
            return self.scale(scalars.beta, y);
        } else if a.is_row_major() {
            return self.symv(
                uplo.flip(),
                is_hermitian,
                [a.t().conj_if(is_hermitian), x, y],
                scalars,
            );
        }
        let a_flags = triangle(uplo) | Flags::HERMITIAN.when(is_hermitian);
        if let Some(log2_rows) = self.choose_direct_rows(a, a_flags | Flags::SYMMETRIC) {
            return self.direct_gemv(log2_rows, a_flags | Flags::SYMMETRIC, [a, x, y], scalars);
        }
        let kernel = self.kernel(Family::Symv, y.element);
        let n = a.rows();
        let block_height = kernel.tile().m << LOG2_SYMV_THREAD_ROWS;
        let blocks_down = n.div_ceil(block_height);
        let wanted_ranges = (SYMV_BLOCKS / blocks_down).max(1);
        let cols_per_block = n.div_ceil(wanted_ranges).next_multiple_of(block_height);
        let ranges = n.div_ceil(cols_per_block);
        // A column of sums along the rows for each range, and one of mirrored sums for each block
        // row.
        self.with_scratch(y.element, [n, ranges + blocks_down], |planner, partials| {
            let params = GemvParams {
                sums_rows: false,
                log2_thread_rows: LOG2_SYMV_THREAD_ROWS,
                a: matrix(a, a_flags),
                x: general(x),
                y: general(partials),
                epilogue: Scalars::OVERWRITE.epilogue(kernel),
                m: n,
                k: n,
                blocks_down,
                cols_per_block,
                mirror_sums: partials.part(0..n, ranges..ranges + blocks_down).address,
            };
            planner.launch_looping(kernel, blocks_down * ranges, steps(kernel, &params), &params);
            planner.add_partial_sums(partials, y, scalars);
        });
    }

    /// The logarithm of the rows that a block of the direct kernel should have, if that kernel
    /// beats the tiled ones.
    fn choose_direct_rows(&self, a: Operand, a_flags: Flags) -> Option<u32> {
        let [m, k] = [a.rows(), a.cols()];
        if m.max(k) >= MAX_DIRECT_SIDE {
            return None;
        }
        let items = self.kernel(Family::DirectGemv, a.element).items();
        let multiprocessors = self.profile.multiprocessors;
        let entry_bytes = a.element.size();
        let is_symmetric = a_flags.has(Flags::SYMMETRIC);
        let stored_share = if a_flags.has(Flags::LOWER | Flags::UPPER) { 0.5 } else { 1.0 };
        let direct_time = |log2_rows: u32| {
            let rows = 1 << log2_rows;
            let lanes = THREADS >> log2_rows;
            let blocks_per_sm = m.div_ceil(rows).div_ceil(multiprocessors);
            let rounds = k.div_ceil(lanes * items) * blocks_per_sm.div_ceil(DIRECT_BLOCKS_PER_SM);
            // The sectors for each entry, if this many threads of a warp read adjacent ones.
            let sectors = |adjacent: usize| entry_bytes.max(32 / adjacent.min(32)) as f32 / 32.0;
            let per_entry = match a.is_row_major() {
                _ if is_symmetric => (sectors(rows) + sectors((32 / rows).max(1))) / 2.0,
                true => sectors(lanes) * stored_share,
                false => sectors(rows) * stored_share,
            };
            let traffic = (blocks_per_sm * rows) as f32 * k as f32 * per_entry * DIRECT_SECTOR;
            let latency = rounds as f32 * DIRECT_ROUND;
            traffic.max(latency) + traffic.min(latency) / 4.0
        };
        let times = (0..=THREADS.ilog2()).map(|log2_rows| (direct_time(log2_rows), log2_rows));
        let (time, log2_rows) = times.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let bytes_per_sm =
            m as f32 * (k * entry_bytes) as f32 * stored_share / multiprocessors as f32;
        // The symv kernel's blocks are so large that even the smallest problem takes several steps.
        let overhead = TILED_OVERHEAD * if is_symmetric { 3.0 } else { 1.0 };
        (time < overhead + bytes_per_sm * TILED_BYTE).then_some(log2_rows)
    }

    fn direct_gemv(
        &mut self,
        log2_thread_rows: u32,
        a_flags: Flags,
        [a, x, y]: [Operand; 3],
        scalars: Scalars,
    ) {
        let kernel = self.kernel(Family::DirectGemv, y.element);
        let params = GemvParams {
            log2_thread_rows,
            a: matrix(a, a_flags),
            x: general(x),
            y: general(y),
            epilogue: scalars.epilogue(kernel),
            m: a.rows(),
            k: a.cols(),
            blocks_down: a.rows().div_ceil(1 << log2_thread_rows),
            cols_per_block: a.cols(),
            ..GemvParams::default()
        };
        self.launch_looping(kernel, params.blocks_down, steps(kernel, &params), &params);
    }

    /// `y = alpha (the sum of the columns of partials) + beta y`
    fn add_partial_sums(&mut self, partials: Operand, y: Operand, scalars: Scalars) {
        let kernel = self.kernel(Family::Gemv, y.element);
        let params = GemvParams {
            sums_rows: true,
            a: general(partials),
            y: general(y),
            epilogue: scalars.epilogue(kernel),
            ..self.gemv_grid(kernel, partials, PARTIAL_SUM_LANES, 1)
        };
        self.launch(kernel, params.blocks_down, &params);
    }

    /// The parameters that say how about `wanted_blocks` blocks cover `a`. Lanes are the threads
    /// that share a row.
    fn gemv_grid(
        &self,
        kernel: Kernel,
        a: Operand,
        col_major_lanes: usize,
        wanted_blocks: usize,
    ) -> GemvParams {
        let rows_per_thread = kernel.tile().m;
        let log2_lanes = match a.is_row_major() {
            true => log2_covering(a.cols(), self.profile.warp_size.max(MIN_ROW_MAJOR_LANES)),
            false => log2_covering(a.cols().div_ceil(kernel.items()), col_major_lanes),
        };
        // If A has few rows, the spare threads become more lanes.
        let log2_thread_rows =
            log2_covering(a.rows().div_ceil(rows_per_thread), THREADS >> log2_lanes);
        let blocks_down = a.rows().div_ceil(rows_per_thread << log2_thread_rows);
        let cols_per_step = kernel.items() * (THREADS >> log2_thread_rows);
        let ranges = (wanted_blocks / blocks_down).max(1);
        GemvParams {
            log2_thread_rows,
            m: a.rows(),
            k: a.cols(),
            blocks_down,
            cols_per_block: a
                .cols()
                .div_ceil(ranges)
                .next_multiple_of(MIN_STEPS_PER_BLOCK * cols_per_step),
            ..GemvParams::default()
        }
    }
}
