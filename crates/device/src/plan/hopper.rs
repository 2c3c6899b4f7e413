//! The launch of `kernels/sm90/gemm.cu`.

use super::candidate::Tiling;
use super::hopper_block::{GROUP_LINES, HopperBlock, LINE_BYTES, WARP_COLS, stores_by_tma};
use super::planner::{Launch, Planner, Step};
use super::{product::Product, shape::ProductShape, tma};
use crate::backend::{TensorLayout, TmaLaunch};
use crate::catalog::params::{HopperGemmParams, Schedule, TmaFactor};
use crate::catalog::{Kernel, ParamBytes, Type};
use crate::memory::Operand;

/// The tile rows of a band, in `kernels/common/schedule.h`.
const GROUP_M: usize = 8;

/// How far the first consumer runs ahead at a tile's end. Fitted to int8 at 4096 on an H200.
const MAX_LEAD_STEPS: usize = 3;

/// What `kernels/sm90/work.h` multiplies by, to divide by `divisor`.
fn reciprocal(divisor: usize) -> u64 {
    (1 << 63) / divisor as u64 + 1
}

/// How a block loads the `lines` that a stage has of a factor whose columns are k.
fn describe_factor(
    kernel: Kernel,
    factor: Operand,
    lines: usize,
    is_shared: bool,
) -> (TmaFactor, TensorLayout) {
    let is_k_major = tma::has_row_lines(factor);
    let own_lines = if is_shared { lines / 2 } else { lines };
    let box_lines = match is_k_major {
        true => own_lines,
        false if own_lines.is_multiple_of(GROUP_LINES) => GROUP_LINES,
        false => GROUP_LINES / 2,
    };
    let layout = TensorLayout {
        box_size: [kernel.tile().k as u32, box_lines as u32],
        rounds_to_tf32: kernel.element == Type::Tf32,
        ..tma::layout(factor).expect("the candidate is only for factors that suit TMA")
    };
    let parameter = TmaFactor {
        lines: lines as u32,
        box_lines: box_lines as u32,
        is_k_major,
        is_batched: tma::is_batched(factor),
    };
    (parameter, layout)
}

impl Planner<'_> {
    /// The kernel is persistent, so it gets no more blocks than the device holds at once.
    pub(super) fn launch_hopper(
        &mut self,
        tiling: Tiling,
        block: HopperBlock,
        shape: &ProductShape,
        product: Product,
        schedule: Schedule,
    ) {
        let kernel = tiling.kernel;
        let rows = kernel.tile().m;
        let [cluster_m, cluster_n] = block.cluster;
        let (a, a_layout) = describe_factor(kernel, product.a, rows, cluster_n > 1);
        let (b, b_layout) = describe_factor(kernel, product.b.t(), block.b_lines, cluster_m > 1);
        let stores_by_tma = stores_by_tma(shape, kernel) && !tiling.split.has_second_launch;
        let c_layout = tma::layout(product.c).filter(|_| stores_by_tma).map(|layout| {
            // The largest power of two that divides the tile's rows, up to one swizzled line.
            let box_rows = (1 << rows.trailing_zeros()).min(LINE_BYTES as u32 / layout.entry_bytes);
            TensorLayout { box_size: [box_rows, WARP_COLS as u32], ..layout }
        });
        let [tiles_m, tiles_n] = tiling.grid(shape);
        let item_count = schedule.whole_tiles + tiling.part_count(shape);
        let resident = tiling.clusters_per_layer(self.profile) * block.blocks_per_sm;
        let is_staggered = block.warpgroups == 2 && item_count > resident;
        // TMA's limits keep the sizes under 2^30. C is in memory, so the tiles are fewer still.
        let params = HopperGemmParams {
            c: product.c_param(),
            epilogue: product.scalars.epilogue(kernel),
            schedule,
            a,
            b,
            per_split: reciprocal(schedule.splits as usize),
            per_problem: reciprocal(tiles_m * tiles_n),
            per_band: reciprocal(GROUP_M * tiles_n),
            per_last_band_col: reciprocal((tiles_m - 1) % GROUP_M + 1),
            m: shape.m as u32,
            n: shape.n as u32,
            k: shape.k as u32,
            tiles_m: tiles_m as u32,
            tiles_n: tiles_n as u32,
            item_count: item_count as u32,
            cluster_m: cluster_m as u32,
            cluster_n: cluster_n as u32,
            stages: block.stages as u32,
            lead_steps: if is_staggered { MAX_LEAD_STEPS.min(block.stages - 1) as u32 } else { 0 },
            buffer_bytes: block.buffer_bytes as u32,
            barrier_offset: block.barrier_offset(kernel) as u32,
            stores_by_tma,
        };
        let tma = TmaLaunch {
            threads: block.threads(kernel) as u32,
            shared_bytes: block.shared_bytes(kernel) as u32,
            cluster_blocks: tiling.cluster_blocks() as u32,
            tensors: [Some(a_layout), Some(b_layout), c_layout],
            fusion: None,
        };
        self.push(Step::Launch(Launch {
            kernel,
            blocks: item_count.min(resident) * tiling.cluster_blocks(),
            block_work: 0,
            params: ParamBytes::of(&params),
            tma: Some(tma),
        }));
    }
}
