//! The kernels' tiles, and the shared memory that those take. All were fitted to an H100.
//!
//! A product's tile is as large as the registers allow. Portable kernels fit in 32 KiB of shared
//! memory, which is all that some devices have. Those of sm_80 fit in the 99 KiB of sm_86 and
//! sm_89.

use super::kernel::{Family::*, Kernel, Tier, Type::*};

/// The threads of a block, in every portable kernel.
pub const THREADS: usize = 256;
/// The bytes of a reduction's partial result: three reals and an index, each in 8 bytes.
pub const PARTIAL_BYTES: usize = 32;

/// What a block works on at once, and what it takes for that. A field that a kernel has no use for
/// is zero.
#[derive(Clone, Copy)]
pub struct Tile {
    /// The rows of the result. For a solve, that is the order of its largest triangle.
    pub m: usize,
    /// The columns of the result.
    pub n: usize,
    /// The values of k in a stage. For a solve, the entries of a row that are prefetched.
    pub k: usize,
    /// The threads of a block.
    pub threads: usize,
    /// The stages of the pipeline in shared memory.
    pub stages: usize,
    /// The occupancy that the kernel is compiled for, which caps its registers.
    pub blocks_per_sm: usize,
}

const PLAIN: Tile = Tile { m: 0, n: 0, k: 0, threads: THREADS, stages: 0, blocks_per_sm: 3 };

impl Kernel {
    /// The entries that a thread has in flight. 32 bytes or more hide the latency of memory.
    pub fn items(self) -> usize {
        match (self.family, self.element.scalar_bytes()) {
            (Gemv | Symv, 16) => 2,
            (TinyGemm, bytes) => 64 / bytes.max(8),
            (SplitKReduce, 16) => 8,
            (SplitKReduce, _) => 16,
            (_, 4) | (Asum | Nrm2 | Iamax, 8) => 8,
            _ => 4,
        }
    }

    /// Whether each warp has a whole tile to itself.
    pub fn is_tile_per_warp(self) -> bool {
        matches!(self.family, StagedGemm | SmallStagedGemm)
    }

    #[rustfmt::skip]
    pub fn tile(self) -> Tile {
        let is_c64 = self.element == C64;
        match self.family {
            Copy | Geam | Rotate | RankUpdate | Asum | Dot | Iamax | Nrm2 | Rotg | Rotmg | Differ
            | TinyGemm | SplitKReduce => PLAIN,
            // Here m is the rows of one thread.
            Gemv | Symv             => Tile { m: 4, blocks_per_sm: 2, ..PLAIN },
            Trsv if is_c64          => Tile { m: 256, n: 1, k: 8, blocks_per_sm: 2, ..PLAIN },
            Trsv                    => Tile { m: 256, n: 1, k: 16, blocks_per_sm: 2, ..PLAIN },
            Trsm if is_c64          => Tile { m: 128, n: 4, k: 2, ..PLAIN },
            Trsm                    => Tile { m: 128, n: 8, k: 4, ..PLAIN },
            // Here n is the columns of one warp.
            WarpTrsm if is_c64      => Tile { m: 64, n: 2, blocks_per_sm: 2, ..PLAIN },
            WarpTrsm                => Tile { m: 128, n: 2, blocks_per_sm: 2, ..PLAIN },
            SmallWarpTrsm if is_c64 => Tile { m: 64, n: 2, blocks_per_sm: 2, ..PLAIN },
            SmallWarpTrsm           => Tile { m: 64, n: 8, blocks_per_sm: 2, ..PLAIN },
            ChainedTrsv if is_c64   => Tile { m: 64, n: 1, blocks_per_sm: 1, ..PLAIN },
            ChainedTrsv             => Tile { m: 64, n: 1, blocks_per_sm: 2, ..PLAIN },
            StagedGemm if is_c64    => Tile { m: 16, n: 8, threads: 128, blocks_per_sm: 4, ..PLAIN },
            StagedGemm              => Tile { m: 16, n: 24, threads: 128, blocks_per_sm: 5, ..PLAIN },
            SmallStagedGemm         => Tile { m: 16, n: 16, ..PLAIN },
            // Its k is chosen for each device, by a specialisation constant.
            CooperativeGemm         => Tile { m: 128, n: 128, blocks_per_sm: 2, ..PLAIN },
            // A consumer warpgroup of 128 threads for each 64 columns, and the producer's warp.
            HopperGemm      => Tile { m: 256, n: 128, k: 64, threads: 288, stages: 4, blocks_per_sm: 1 },
            SmallHopperGemm => Tile { m: 128, n: 64, k: 64, threads: 160, stages: 8, blocks_per_sm: 1 },
            Gemm | SmallGemm | StructuredGemm if self.tier == Tier::Portable => self.portable_tile(),
            Gemm | StructuredGemm => self.large_pipeline_tile(),
            SmallGemm => self.small_pipeline_tile(),
        }
    }

    #[rustfmt::skip]
    fn portable_tile(self) -> Tile {
        let large_f32_occupancy = if self.family == StructuredGemm { 1 } else { 2 };
        match (self.family == SmallGemm, self.element) {
            (true, C64)        => Tile { m: 32, n: 32, k: 8, blocks_per_sm: 2, ..PLAIN },
            (true, F64 | C32)  => Tile { m: 64, n: 64, k: 8, blocks_per_sm: 2, ..PLAIN },
            (false, C64)       => Tile { m: 64, n: 32, k: 8, blocks_per_sm: 1, ..PLAIN },
            (false, F64 | C32) => Tile { m: 128, n: 64, k: 8, blocks_per_sm: 1, ..PLAIN },
            (true, F16 | Bf16 | Tf32 | F32) => Tile { m: 64, n: 64, k: 16, blocks_per_sm: 2, ..PLAIN },
            (false, F16 | Bf16 | Tf32 | F32) => {
                Tile { m: 128, n: 128, k: 8, blocks_per_sm: large_f32_occupancy, ..PLAIN }
            }
        }
    }

    #[rustfmt::skip]
    fn large_pipeline_tile(self) -> Tile {
        let on_sm90 = self.tier == Tier::Sm90a;
        match self.element {
            F16 | Bf16     => Tile { m: 128, n: 256, k: 32, threads: 256, stages: 3, blocks_per_sm: 1 },
            Tf32           => Tile { m: 128, n: 256, k: 16, threads: 256, stages: 3, blocks_per_sm: 1 },
            F32            => Tile { m: 128, n: 128, k: 8, threads: 128, stages: 4, blocks_per_sm: 2 },
            C32            => Tile { m: 128, n: 64, k: 8, threads: 128, stages: 4, blocks_per_sm: 2 },
            F64 if on_sm90 => Tile { m: 128, n: 128, k: 16, threads: 256, stages: 4, blocks_per_sm: 1 },
            F64            => Tile { m: 128, n: 64, k: 16, threads: 128, stages: 3, blocks_per_sm: 2 },
            C64            => Tile { m: 64, n: 64, k: 8, threads: 128, stages: 4, blocks_per_sm: 2 },
        }
    }

    #[rustfmt::skip]
    fn small_pipeline_tile(self) -> Tile {
        match self.element {
            F16 | Bf16 => Tile { m: 64, n: 64, k: 32, threads: 128, stages: 4, blocks_per_sm: 3 },
            Tf32       => Tile { m: 64, n: 64, k: 32, threads: 128, stages: 3, blocks_per_sm: 3 },
            F32        => Tile { m: 128, n: 64, k: 16, threads: 128, stages: 3, blocks_per_sm: 3 },
            F64        => Tile { m: 64, n: 64, k: 16, threads: 128, stages: 3, blocks_per_sm: 3 },
            C32        => Tile { m: 64, n: 32, k: 8, threads: 128, stages: 4, blocks_per_sm: 4 },
            C64        => Tile { m: 32, n: 32, k: 16, threads: 128, stages: 3, blocks_per_sm: 3 },
        }
    }

    /// The dynamic shared memory that a launch must ask for. Each source asserts that it is enough.
    /// The portable kernels declare theirs statically.
    pub fn shared_bytes(self) -> usize {
        let tile = self.tile();
        let scalar_bytes = self.element.scalar_bytes();
        match self.family {
            _ if matches!(self.tier, Tier::Portable | Tier::Cooperative) => 0,
            HopperGemm | SmallHopperGemm => {
                // The epilogue buffers 256 bytes of each column, with 16 of padding.
                const STORE_BUFFER_PITCH: usize = 256 + 16;
                const BARRIER_BYTES: usize = 128;
                let stage_bytes = tile.k * (tile.m + tile.n) * size_of::<u16>();
                tile.stages * stage_bytes + tile.n * STORE_BUFFER_PITCH + BARRIER_BYTES
            }
            WarpTrsm | SmallWarpTrsm | ChainedTrsv => {
                // A triangle of 32 by 32 squares, whose columns are padded to 33 entries.
                let strips = tile.m / 32;
                strips * (strips + 1) / 2 * 32 * 33 * scalar_bytes
            }
            StagedGemm | SmallStagedGemm => {
                // An H100's SM has 228 KiB, and the driver takes 1 KiB of that for each block.
                const SM_BYTES: usize = 220 << 10;
                SM_BYTES / tile.blocks_per_sm / 16 * 16
            }
            _ => tile.stages * self.pipeline_stage_bytes(),
        }
    }

    /// A stage of `kernels/sm80/pipeline.h`, with the padding that the type's fragments ask for.
    fn pipeline_stage_bytes(self) -> usize {
        let Tile { m, n, k, .. } = self.tile();
        let scalar_bytes = self.element.scalar_bytes();
        match self.element {
            F16 | Bf16 => (k + 8) * (m + n) * size_of::<u16>(),
            Tf32 | F64 => (k + 4) * (m + n) * scalar_bytes,
            C64 => (k + 2) * (m + n) * scalar_bytes,
            F32 | C32 => k * (m + 4 + n + 4) * scalar_bytes,
        }
    }
}
