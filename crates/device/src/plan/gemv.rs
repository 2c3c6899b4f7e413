//! gemv, trmv and symv, in any storage. `kernels/portable/gemv.cu` has a sketch of the grid.

use super::planner::{Planner, Scalars, general, log2_covering, matrix, triangle};
use super::triangular::Triangular;
use crate::catalog::params::{Flags, GemvParams};
use crate::catalog::{Family, Kernel, THREADS};
use crate::memory::Operand;
use ferroblas_types::{Diag, Uplo, c64};

// These were fitted to an H100.
/// The columns are cut into ranges until there are about this many blocks.
const GEMV_BLOCKS: usize = 2048;
/// The same for symv, in which half of the blocks are outside the triangle.
const SYMV_BLOCKS: usize = 8192;
/// A range of columns is a multiple of this many steps of a block, if that fills the device.
const MIN_STEPS_PER_BLOCK: usize = 4;
/// The lanes for a column-major A. They leave 32 adjacent threads down a column.
const COL_MAJOR_LANES: usize = 8;
/// The lanes for adding up partial sums, which have few rows and would otherwise take few blocks.
const PARTIAL_SUM_LANES: usize = 32;
/// The least lanes for a row-major A, which then read at least one cache line together.
const MIN_ROW_MAJOR_LANES: usize = 32;
/// The symv kernel is written for 32 rows of threads.
const LOG2_SYMV_THREAD_ROWS: u32 = 5;

impl Planner<'_> {
    /// `y = alpha A x + beta y`, for the part of A that `a_flags` names. If that is a triangle, `x`
    /// may be `y`.
    pub fn gemv(&mut self, a: Operand, a_flags: Flags, x: Operand, y: Operand, scalars: Scalars) {
        if scalars.alpha == c64::ZERO || a.shape().is_empty() {
            return self.scale(scalars.beta, y);
        }
        if let Some(groups) = self.choose_batched_groups(a).filter(|_| a_flags == Flags::NONE) {
            return self.batched_gemv(groups, [a, x, y], scalars);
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
        let mut params = self.gemv_grid(kernel, a, COL_MAJOR_LANES, GEMV_BLOCKS / y.count());
        params.a = matrix(a, a_flags);
        params.x = general(x);
        let ranges = a.cols().div_ceil(params.cols_per_block);
        // trmv overwrites its x, so it always goes through partial sums.
        if ranges == 1 && a_flags == Flags::NONE {
            params.y = general(y);
            params.epilogue = scalars.epilogue(kernel);
            return self.launch_tiled_gemv(kernel, y.count(), &params);
        }
        self.with_scratch_batch(y.element, [y.rows(), ranges], y.count(), |planner, partials| {
            params.y = general(partials);
            params.epilogue = Scalars::OVERWRITE.epilogue(kernel);
            planner.launch_tiled_gemv(kernel, y.count(), &params);
            planner.add_partial_sums(partials, y, scalars);
        });
    }

    /// `b = A b`
    pub fn trmv(&mut self, Triangular { uplo, diag, a, b }: Triangular) {
        match diag {
            Diag::NonUnit => self.gemv(a, triangle(uplo), b, b, Scalars::OVERWRITE),
            // The kernels leave a unit diagonal out, and a beta of one adds its terms.
            Diag::Unit => {
                let scalars = Scalars { alpha: c64::ONE, beta: c64::ONE };
                self.gemv(a, triangle(uplo) | Flags::UNIT_DIAGONAL, b, b, scalars);
            }
        }
    }

    fn launch_tiled_gemv(&mut self, kernel: Kernel, count: usize, params: &GemvParams) {
        let cols_per_step = kernel.items() * (THREADS >> params.log2_thread_rows);
        let steps = params.cols_per_block.div_ceil(cols_per_step);
        self.launch_looping(kernel, params.blocks_per_problem * count, steps, params);
    }

    /// `y = alpha A x + beta y` for a symmetric or Hermitian A, whose triangle `uplo` is read once.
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
        let wanted_ranges = (SYMV_BLOCKS / blocks_down / y.count()).max(1);
        let cols_per_block = n.div_ceil(wanted_ranges).next_multiple_of(block_height);
        let ranges = n.div_ceil(cols_per_block);
        // A column of sums along the rows for each range, and one of mirrored sums for each block
        // row.
        self.with_scratch_batch(
            y.element,
            [n, ranges + blocks_down],
            y.count(),
            |planner, partials| {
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
                    blocks_per_problem: blocks_down * ranges,
                    cols_per_block,
                    mirror_sums: partials.part(0..n, ranges..ranges + blocks_down).address,
                };
                planner.launch_tiled_gemv(kernel, y.count(), &params);
                planner.add_partial_sums(partials, y, scalars);
            },
        );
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
        self.launch_tiled_gemv(kernel, y.count(), &params);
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
        let all_steps = a.cols().div_ceil(cols_per_step) * blocks_down * a.count();
        let resident_blocks = self.profile.multiprocessors * kernel.tile().blocks_per_sm;
        let min_steps = (all_steps / resident_blocks).clamp(1, MIN_STEPS_PER_BLOCK);
        let cols_per_block = a.cols().div_ceil(ranges).next_multiple_of(min_steps * cols_per_step);
        GemvParams {
            log2_thread_rows,
            m: a.rows(),
            k: a.cols(),
            blocks_down,
            blocks_per_problem: blocks_down * a.cols().div_ceil(cols_per_block),
            cols_per_block,
            ..GemvParams::default()
        }
    }
}
