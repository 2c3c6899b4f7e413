//! How large each kernel's pieces of work are. The numbers were fitted to an H100.

use super::{
    Family::*,
    Kernel, THREADS,
    Tier::{Portable, Sm90a},
    Type::*,
};

/// What one block of a product or a solve covers, or one thread of a sweep, or one warp of a staged
/// product or a warp solve.
#[derive(Clone, Copy)]
pub struct Tile {
    pub rows: usize,
    pub cols: usize,
    pub depth: usize,
    /// The threads of a block.
    pub threads: usize,
    /// The tiles in shared memory at once.
    pub stages: usize,
    /// The blocks that should fit a multiprocessor at once, which caps the registers.
    pub resident: usize,
}

impl Kernel {
    /// The bytes of a sum.
    fn scalar_bytes(self) -> usize {
        match self.element {
            F16 | Bf16 | Tf32 | F32 => 4,
            F64 | C32 => 8,
            C64 => 16,
        }
    }

    /// The entries that a thread has in flight: 32 bytes or more, which hides memory's latency.
    pub fn items(self) -> usize {
        match (self.family, self.scalar_bytes()) {
            (Sweep | SymmetricSweep, 16) => 2,
            (TinyProduct, bytes) => 64 / bytes.max(8),
            (Gather, 16) => 8,
            (Gather, _) => 16,
            (_, 4) | (Asum | Nrm2 | Iamax, 8) => 8,
            _ => 4,
        }
    }

    /// A product's is as large as the registers hold. Portable kernels fit 32 KiB of shared memory,
    /// which is all that some devices have, and those of sm_80 the 99 KiB of sm_86 and sm_89.
    pub fn tile(self) -> Tile {
        let [rows, cols, depth, threads, stages, resident] = match (self.family, self.element) {
            (Sweep | SymmetricSweep, _) => [4, 0, 0, THREADS, 0, 2],
            (VectorSolve, C64) => [256, 1, 8, THREADS, 0, 2],
            (VectorSolve, _) => [256, 1, 16, THREADS, 0, 2],
            (Solve, C64) => [128, 4, 2, THREADS, 0, 3],
            (Solve, _) => [128, 8, 4, THREADS, 0, 3],
            (WarpSolve, C64) => [64, 2, 0, 256, 0, 2],
            (WarpSolve, _) => [128, 2, 0, 256, 0, 2],
            (SmallWarpSolve, C64) => [64, 2, 0, 256, 0, 2],
            (SmallWarpSolve, _) => [64, 8, 0, 256, 0, 2],
            (ChainedSolve, C64) => [64, 1, 0, 256, 0, 1],
            (ChainedSolve, _) => [64, 1, 0, 256, 0, 2],
            // Warpgroups multiply, and one more warp fetches.
            (SmallHopperProduct, _) => [128, 64, 64, 160, 8, 1],
            (HopperProduct, _) => [256, 128, 64, 288, 4, 1],
            (CooperativeProduct, _) => [128, 128, 0, THREADS, 0, 2],
            (StagedProduct, C64) => [16, 8, 0, 128, 0, 4],
            (StagedProduct, _) => [16, 24, 0, 128, 0, 5],
            (SmallStagedProduct, _) => [16, 16, 0, 256, 0, 3],
            (Product | Structured | SmallProduct, _) if self.tier == Portable => {
                let is_small = self.family == SmallProduct;
                match (is_small, self.scalar_bytes()) {
                    (true, 16) => [32, 32, 8, THREADS, 0, 2],
                    (true, 8) => [64, 64, 8, THREADS, 0, 2],
                    (true, _) => [64, 64, 16, THREADS, 0, 2],
                    (_, 16) => [64, 32, 8, THREADS, 0, 1],
                    (_, 8) => [128, 64, 8, THREADS, 0, 1],
                    _ => [128, 128, 8, THREADS, 0, 1 + usize::from(self.family == Product)],
                }
            }
            (Product, F16 | Bf16) => [128, 256, 32, 256, 3, 1],
            (Product, Tf32) => [128, 256, 16, 256, 3, 1],
            (Product | Structured, F32) => [128, 128, 8, 128, 4, 2],
            (Product | Structured, C32) => [128, 64, 8, 128, 4, 2],
            (Product | Structured, F64) if self.tier == Sm90a => [128, 128, 16, 256, 4, 1],
            (Product | Structured, F64) => [128, 64, 16, 128, 3, 2],
            (Product | Structured, C64) => [64, 64, 8, 128, 4, 2],
            (SmallProduct, F16 | Bf16) => [64, 64, 32, 128, 4, 3],
            (SmallProduct, Tf32) => [64, 64, 32, 128, 3, 3],
            (SmallProduct, F32) => [128, 64, 16, 128, 3, 3],
            (SmallProduct, F64) => [64, 64, 16, 128, 3, 3],
            (SmallProduct, C32) => [64, 32, 8, 128, 4, 4],
            (SmallProduct, C64) => [32, 32, 16, 128, 3, 3],
            _ => [0, 0, 0, THREADS, 0, 3],
        };
        Tile { rows, cols, depth, threads, stages, resident }
    }

    /// The shared memory that a launch must ask for, which the sources check. Other kernels declare
    /// their own.
    pub fn shared_bytes(self) -> usize {
        let (Tile { rows, cols, depth, stages, resident, .. }, bytes) =
            (self.tile(), self.scalar_bytes());
        match (self.family, self.element) {
            // The results pass through the rest, and the barriers take some.
            (HopperProduct | SmallHopperProduct, _) => {
                stages * depth * (rows + cols) * 2 + cols * 272 + 128
            }
            (WarpSolve | SmallWarpSolve | ChainedSolve, _) => rows * (rows + 32) / 64 * 33 * bytes,
            (StagedProduct | SmallStagedProduct, _) => (220 << 10) / resident / 16 * 16,
            (_, F16 | Bf16) => stages * (depth + 8) * (rows + cols) * 2,
            (_, C64) => stages * (depth + 2) * (rows + cols) * bytes,
            (_, Tf32 | F64) => stages * (depth + 4) * (rows + cols) * bytes,
            _ => stages * depth * (rows + cols + 8) * bytes,
        }
    }
}
