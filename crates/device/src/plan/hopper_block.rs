//! The blocks of `kernels/sm90/gemm.cu`, whose width, cluster and shared memory each launch
//! decides.

use super::shape::{Fusion, ProductShape};
use crate::catalog::{Family, Kernel, Profile};
use std::fmt;

// These are the kernel's.
pub const LINE_BYTES: usize = 128;
const WARPGROUP_COLS: usize = 64;
pub const WARP_COLS: usize = 16;
/// The lines of a factor that is not K-major come in groups of this many.
pub const GROUP_LINES: usize = 64;
/// A warp's store buffer is a multiple of this, which holds 64 rows in 16 bits, or 32 in f32.
const BUFFER_UNIT_BYTES: usize = 2048;
const BARRIER_BYTES_PER_STAGE: usize = 16;
/// The smallest tile that stores 32-bit results by TMA.
const MIN_ROWS_FOR_WIDE_BOXES: usize = 128;

/// The driver takes this much shared memory for each block.
const RESERVED_BYTES: usize = 1024;
/// With fewer stages, the consumers wait for memory.
const MIN_STAGES: usize = 3;
/// With this many, another gains less than a store buffer that holds the whole tile.
const AMPLE_STAGES: usize = 5;
/// A smaller tile is tried only if the largest would take fewer waves than this, or be mostly
/// empty.
const MAX_WAVES_FOR_SMALL_TILES: usize = 3;
const SMALL_TILE_ENTRIES: usize = 128 * 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HopperBlock {
    /// The consumers.
    pub warpgroups: usize,
    /// The blocks of a cluster, down C and across it.
    pub cluster: [usize; 2],
    /// With two, the second may also be the next launch's, which then starts sooner.
    pub blocks_per_sm: usize,
    pub stages: usize,
    /// The lines of B in a stage.
    pub b_lines: usize,
    /// The store buffer of each consumer warp.
    pub buffer_bytes: usize,
}

/// Whether TMA stores C. Its columns must then also end on 16 bytes.
pub fn stores_by_tma(shape: &ProductShape, kernel: Kernel) -> bool {
    let has_boxes = match shape.c_entry_bytes {
        2 => true,
        4 => {
            // If gemm reads an f32 C, it loads and stores that from registers, without TMA.
            let is_loaded = kernel.family == Family::HopperGemm && shape.reads_c;
            !is_loaded && kernel.tile().m >= MIN_ROWS_FOR_WIDE_BOXES
        }
        _ => false,
    };
    has_boxes
        && shape.c.suits_tma
        && !shape.c.is_row_major
        && (shape.m * shape.c_entry_bytes).is_multiple_of(16)
}

/// The buffer that holds all of a warp's part of a tile in 16 bits.
pub fn whole_buffer_bytes(kernel: Kernel) -> usize {
    (kernel.tile().m * WARP_COLS * 2).next_multiple_of(BUFFER_UNIT_BYTES)
}

impl HopperBlock {
    pub fn cols(self) -> usize {
        self.warpgroups * WARPGROUP_COLS
    }

    pub fn consumer_warps(self) -> usize {
        self.cols() / WARP_COLS
    }

    pub fn threads(self, kernel: Kernel) -> usize {
        let tile = kernel.tile();
        let producer_threads = tile.threads - 32 * tile.n / WARP_COLS;
        32 * self.consumer_warps() + producer_threads
    }

    fn stage_bytes(self, kernel: Kernel) -> usize {
        (kernel.tile().m + self.b_lines) * LINE_BYTES
    }

    pub fn barrier_offset(self, kernel: Kernel) -> usize {
        self.stages * self.stage_bytes(kernel) + self.consumer_warps() * self.buffer_bytes
    }

    pub fn shared_bytes(self, kernel: Kernel) -> usize {
        self.barrier_offset(kernel) + self.stages * BARRIER_BYTES_PER_STAGE
    }

    /// The same with as many stages as its share of a multiprocessor has room for.
    fn with_most_stages(self, profile: &Profile, kernel: Kernel) -> Self {
        let share = (profile.shared_bytes + RESERVED_BYTES) / self.blocks_per_sm - RESERVED_BYTES;
        let room = share.saturating_sub(self.consumer_warps() * self.buffer_bytes);
        let stages = room / (self.stage_bytes(kernel) + BARRIER_BYTES_PER_STAGE);
        Self { stages: stages.min(kernel.tile().stages), ..self }
    }

    /// Whether the registers hold its `blocks_per_sm` blocks. The warps of a multiprocessor are
    /// dealt out to four register files.
    fn has_registers(self, kernel: Kernel) -> bool {
        let warps_per_file = |threads: usize, blocks: usize| (threads / 32 * blocks).div_ceil(4);
        let tile = kernel.tile();
        warps_per_file(self.threads(kernel), self.blocks_per_sm)
            <= warps_per_file(tile.threads, tile.blocks_per_sm)
    }

    /// The blocks that are worth trying for a product on one kernel.
    pub fn choices(profile: &Profile, kernel: Kernel, shape: &ProductShape) -> Vec<Self> {
        let tile = kernel.tile();
        let tiles_m = shape.m.div_ceil(tile.m);
        let mut all = Vec::new();
        let can_load_a = |it: &Kernel| shape.a.is_row_major || it.tile().m.is_multiple_of(64);
        let fits_scales = |it: &Kernel| {
            shape.fusion != Some(Fusion::EpilogueAndScales) || it.tile().m.is_power_of_two()
        };
        let mut others =
            profile.kernels(kernel.family, kernel.element).filter(can_load_a).filter(fits_scales);
        if others.any(|it| it.tile().m < tile.m && shape.m.div_ceil(it.tile().m) == tiles_m) {
            return all;
        }
        for warpgroups in 1..=tile.n / WARPGROUP_COLS {
            let cols = warpgroups * WARPGROUP_COLS;
            let tiles_n = shape.n.div_ceil(cols);
            let is_too_wide = warpgroups > 1 && shape.n.div_ceil(cols - WARPGROUP_COLS) == tiles_n;
            let waves = tiles_m * tiles_n * shape.count / profile.multiprocessors;
            let is_too_small = tile.m * cols < SMALL_TILE_ENTRIES
                && waves >= MAX_WAVES_FOR_SMALL_TILES
                && tiles_m > 1;
            if is_too_wide || is_too_small {
                continue;
            }
            let b_lines =
                if shape.b.is_row_major { cols.min(shape.n.next_multiple_of(8)) } else { cols };
            let has_pairs = |tiles: usize| tiles.is_multiple_of(2) || tiles > 8;
            let clusters = [
                Some([1, 1]),
                (has_pairs(tiles_n) && tile.m >= cols).then_some([1, 2]),
                (has_pairs(tiles_m) && cols > tile.m && b_lines == cols).then_some([2, 1]),
            ];
            for (cluster, blocks_per_sm) in
                clusters.into_iter().flatten().flat_map(|cluster| [(cluster, 1), (cluster, 2)])
            {
                let mut buffer_bytes = match stores_by_tma(shape, kernel) {
                    true => whole_buffer_bytes(kernel),
                    false => BUFFER_UNIT_BYTES,
                };
                let with_buffer = |buffer_bytes| {
                    Self { warpgroups, cluster, blocks_per_sm, stages: 0, b_lines, buffer_bytes }
                        .with_most_stages(profile, kernel)
                };
                let roomy = with_buffer(buffer_bytes);
                // The largest buffer that leaves room for another stage.
                while buffer_bytes > BUFFER_UNIT_BYTES
                    && with_buffer(buffer_bytes).stages == roomy.stages
                {
                    buffer_bytes -= BUFFER_UNIT_BYTES;
                }
                let deep = with_buffer(buffer_bytes);
                let is_deep_of_use = roomy.stages < AMPLE_STAGES && deep.stages > roomy.stages;
                let blocks = [Some(roomy), is_deep_of_use.then_some(deep)].into_iter().flatten();
                all.extend(blocks.filter(|it| it.stages >= MIN_STAGES && it.has_registers(kernel)));
            }
        }
        all
    }
}

impl fmt::Display for HopperBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cluster: [cluster_m, cluster_n], blocks_per_sm, stages, .. } = self;
        write!(f, "cols={},cluster={cluster_m}x{cluster_n}", self.cols())?;
        write!(f, ",blocks_per_sm={blocks_per_sm},stages={stages}")
    }
}
