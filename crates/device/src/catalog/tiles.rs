//! The tiles of the products. Each is a kernel of its own, and the planner's cost model chooses
//! among them.
//!
//! The first of a list is as large as the registers allow. Portable kernels fit in 32 KiB of shared
//! memory, which is all that some devices have. Those of sm_80 fit in the 99 KiB of sm_86 and
//! sm_89.

use super::family::{Family, Tier, Type};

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

/// A product's tiles. symm and trmm have only the first `structured` of them.
struct Tiles {
    all: &'static [Tile],
    structured: usize,
}

/// The first takes about 140 registers. Two blocks of it on a multiprocessor would leave each
/// thread 128, and its mainloop would spill.
#[rustfmt::skip]
const PORTABLE_4_BYTES: Tiles = Tiles { structured: 3, all: &[
    Tile { m: 128, n: 128, k: 8,  threads: 256, stages: 2, blocks_per_sm: 1 },
    Tile { m: 64,  n: 64,  k: 16, threads: 256, stages: 2, blocks_per_sm: 2 },
    Tile { m: 32,  n: 32,  k: 32, threads: 256, stages: 2, blocks_per_sm: 3 },
]};

#[rustfmt::skip]
const PORTABLE_8_BYTES: Tiles = Tiles { structured: 3, all: &[
    Tile { m: 128, n: 64, k: 8,  threads: 256, stages: 2, blocks_per_sm: 1 },
    Tile { m: 64,  n: 64, k: 8,  threads: 256, stages: 2, blocks_per_sm: 2 },
    Tile { m: 32,  n: 32, k: 16, threads: 256, stages: 2, blocks_per_sm: 3 },
]};

#[rustfmt::skip]
const PORTABLE_C64: Tiles = Tiles { structured: 2, all: &[
    Tile { m: 64, n: 32, k: 8, threads: 256, stages: 2, blocks_per_sm: 1 },
    Tile { m: 32, n: 32, k: 8, threads: 256, stages: 2, blocks_per_sm: 2 },
]};

#[rustfmt::skip]
const PIPELINE_16_BITS: Tiles = Tiles { structured: 0, all: &[
    Tile { m: 128, n: 256, k: 32, threads: 256, stages: 3, blocks_per_sm: 1 },
    Tile { m: 128, n: 64,  k: 32, threads: 128, stages: 3, blocks_per_sm: 2 },
    Tile { m: 64,  n: 64,  k: 32, threads: 128, stages: 4, blocks_per_sm: 3 },
    Tile { m: 32,  n: 32,  k: 32, threads: 128, stages: 6, blocks_per_sm: 5 },
]};

#[rustfmt::skip]
const PIPELINE_TF32: Tiles = Tiles { structured: 0, all: &[
    Tile { m: 128, n: 256, k: 16, threads: 256, stages: 3, blocks_per_sm: 1 },
    Tile { m: 64,  n: 64,  k: 32, threads: 128, stages: 3, blocks_per_sm: 3 },
]};

#[rustfmt::skip]
const PIPELINE_I8: Tiles = Tiles { structured: 0, all: &[
    Tile { m: 128, n: 256, k: 16, threads: 256, stages: 3, blocks_per_sm: 1 },
    Tile { m: 128, n: 64,  k: 16, threads: 128, stages: 3, blocks_per_sm: 2 },
    Tile { m: 32,  n: 32,  k: 16, threads: 128, stages: 6, blocks_per_sm: 5 },
]};

#[rustfmt::skip]
const PIPELINE_F32: Tiles = Tiles { structured: 4, all: &[
    Tile { m: 128, n: 128, k: 8,  threads: 128, stages: 4, blocks_per_sm: 2 },
    Tile { m: 128, n: 64,  k: 16, threads: 128, stages: 3, blocks_per_sm: 3 },
    Tile { m: 64,  n: 64,  k: 16, threads: 128, stages: 3, blocks_per_sm: 4 },
    Tile { m: 64,  n: 32,  k: 16, threads: 128, stages: 4, blocks_per_sm: 5 },
    Tile { m: 128, n: 32,  k: 16, threads: 128, stages: 3, blocks_per_sm: 4 },
    Tile { m: 64,  n: 64,  k: 8,  threads: 64,  stages: 4, blocks_per_sm: 6 },
    Tile { m: 32,  n: 32,  k: 16, threads: 64,  stages: 4, blocks_per_sm: 10 },
]};

#[rustfmt::skip]
const PIPELINE_C32: Tiles = Tiles { structured: 3, all: &[
    Tile { m: 128, n: 64, k: 8, threads: 128, stages: 4, blocks_per_sm: 2 },
    Tile { m: 64,  n: 32, k: 8, threads: 128, stages: 4, blocks_per_sm: 4 },
    Tile { m: 32,  n: 32, k: 8, threads: 128, stages: 4, blocks_per_sm: 5 },
    Tile { m: 64,  n: 64, k: 8, threads: 128, stages: 4, blocks_per_sm: 3 },
]};

#[rustfmt::skip]
const PIPELINE_F64: Tiles = Tiles { structured: 4, all: &[
    Tile { m: 128, n: 128, k: 16, threads: 256, stages: 4, blocks_per_sm: 1 },
    Tile { m: 128, n: 64,  k: 16, threads: 128, stages: 3, blocks_per_sm: 2 },
    Tile { m: 64,  n: 64,  k: 16, threads: 128, stages: 3, blocks_per_sm: 3 },
    Tile { m: 32,  n: 32,  k: 16, threads: 128, stages: 4, blocks_per_sm: 5 },
    Tile { m: 64,  n: 32,  k: 16, threads: 128, stages: 3, blocks_per_sm: 4 },
]};

/// Some cards of sm_80's tier lack the shared memory for the largest tile. The two smallest are
/// left out because with them, this tier's f64 tests of split-K failed on an H100. The likely cause
/// is the fault that `wait_for_few_sums` in `kernels/sm80/pipeline.h` avoids.
const PIPELINE_F64_ON_SM_80: Tiles =
    Tiles { structured: 2, all: &[PIPELINE_F64.all[1], PIPELINE_F64.all[2]] };

#[rustfmt::skip]
const PIPELINE_C64: Tiles = Tiles { structured: 3, all: &[
    Tile { m: 64, n: 64, k: 8,  threads: 128, stages: 4, blocks_per_sm: 2 },
    Tile { m: 32, n: 32, k: 16, threads: 128, stages: 3, blocks_per_sm: 3 },
    Tile { m: 32, n: 16, k: 8,  threads: 128, stages: 4, blocks_per_sm: 5 },
    Tile { m: 64, n: 32, k: 8,  threads: 128, stages: 4, blocks_per_sm: 3 },
]};

/// Here n, the threads and the stages are the most that a launch may have. A block has a consumer
/// warpgroup of 128 threads for each 64 columns, and the producer's warp.
#[rustfmt::skip]
const HOPPER_16_BITS: &[Tile] = &[
    Tile { m: 256, n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 1 },
    Tile { m: 224, n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 1 },
    Tile { m: 192, n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 1 },
    Tile { m: 160, n: 192, k: 64, threads: 416, stages: 16, blocks_per_sm: 1 },
    Tile { m: 128, n: 192, k: 64, threads: 416, stages: 16, blocks_per_sm: 1 },
    Tile { m: 96,  n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 64,  n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 32,  n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 16,  n: 128, k: 64, threads: 288, stages: 16, blocks_per_sm: 2 },
];

#[rustfmt::skip]
const HOPPER_TF32: &[Tile] = &[
    Tile { m: 256, n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 1 },
    Tile { m: 128, n: 192, k: 32, threads: 416, stages: 16, blocks_per_sm: 1 },
    Tile { m: 64,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
];

/// matmul's tiles are some of gemm's, whose rates they have.
const FUSED_16_BITS: &[Tile] = {
    let all = HOPPER_16_BITS;
    &[all[0], all[2], all[4], all[6], all[7], all[8]]
};

const HOPPER_RESIDUES: &[Tile] = &[Tile { threads: 288, ..FUSED_I8[0] }];

/// An entry is a word of four `i8`. A tile with 384 threads has a whole warpgroup as its producer,
/// which gives its registers to the consumers.
#[rustfmt::skip]
const FUSED_I8: &[Tile] = &[
    Tile { m: 256, n: 128, k: 32, threads: 384, stages: 16, blocks_per_sm: 1 },
    Tile { m: 192, n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 1 },
    Tile { m: 128, n: 192, k: 32, threads: 416, stages: 16, blocks_per_sm: 1 },
    Tile { m: 64,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 32,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 16,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
];

/// The same for fp8, whose consumers have partial sums too.
#[rustfmt::skip]
const FUSED_F8: &[Tile] = &[
    Tile { m: 256, n: 128, k: 32, threads: 384, stages: 16, blocks_per_sm: 1 },
    Tile { m: 192, n: 128, k: 32, threads: 384, stages: 16, blocks_per_sm: 1 },
    Tile { m: 160, n: 128, k: 32, threads: 384, stages: 16, blocks_per_sm: 1 },
    Tile { m: 128, n: 128, k: 32, threads: 384, stages: 16, blocks_per_sm: 1 },
    Tile { m: 64,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 32,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
    Tile { m: 16,  n: 128, k: 32, threads: 288, stages: 16, blocks_per_sm: 2 },
];

/// The first needs 36 KiB of shared memory.
#[rustfmt::skip]
const COOPERATIVE: &[Tile] = &[
    Tile { m: 128, n: 128, k: 64,  threads: 256, stages: 1, blocks_per_sm: 2 },
    Tile { m: 128, n: 64,  k: 64,  threads: 256, stages: 1, blocks_per_sm: 2 },
    Tile { m: 64,  n: 64,  k: 64,  threads: 256, stages: 1, blocks_per_sm: 3 },
    Tile { m: 64,  n: 32,  k: 128, threads: 256, stages: 1, blocks_per_sm: 3 },
];

#[rustfmt::skip]
const SKINNY: &[Tile] = &[
    Tile { m: 16, n: 4, k: 512,  threads: 256, stages: 1, blocks_per_sm: 2 },
    Tile { m: 4,  n: 4, k: 2048, threads: 256, stages: 1, blocks_per_sm: 2 },
];

/// The tiles of a family of tiled products. Any other family has none here.
pub fn of_product(family: Family, element: Type, tier: Tier) -> &'static [Tile] {
    use Type::*;
    let tiles = match (tier == Tier::Portable, element) {
        (true, F16 | Bf16 | Tf32 | F32 | I8 | F8) => PORTABLE_4_BYTES,
        (true, F64 | C32) => PORTABLE_8_BYTES,
        (true, C64) => PORTABLE_C64,
        (false, F16 | Bf16) => PIPELINE_16_BITS,
        (false, Tf32) => PIPELINE_TF32,
        (false, I8 | F8) => PIPELINE_I8,
        (false, F32) => PIPELINE_F32,
        (false, C32) => PIPELINE_C32,
        (false, F64) if tier == Tier::Sm80 => PIPELINE_F64_ON_SM_80,
        (false, F64) => PIPELINE_F64,
        (false, C64) => PIPELINE_C64,
    };
    match family {
        Family::Gemm => tiles.all,
        Family::StructuredGemm => &tiles.all[..tiles.structured],
        Family::HopperGemm if element == Tf32 => HOPPER_TF32,
        Family::HopperGemm => HOPPER_16_BITS,
        Family::HopperMatmul if element == I8 => FUSED_I8,
        Family::HopperMatmul if element == F8 => FUSED_F8,
        Family::HopperMatmul => FUSED_16_BITS,
        Family::ResidueGemm if tier == Tier::Sm90a => HOPPER_RESIDUES,
        Family::ResidueGemm => &tiles.all[..1],
        Family::CooperativeGemm => COOPERATIVE,
        Family::SkinnyGemm => SKINNY,
        _ => &[],
    }
}
