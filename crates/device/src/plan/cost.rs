//! The cost model by which a product chooses its tile. Its rates were fitted to an H100.

use crate::catalog::{Family, Kernel, Profile};
use ferroblas_types::Shape;

/// The tiles down a result, and across it.
pub fn tile_grid(kernel: Kernel, result: Shape) -> [usize; 2] {
    let tile = kernel.tile();
    [result.rows.div_ceil(tile.m), result.cols.div_ceil(tile.n)]
}

/// The rate at which a multiprocessor computes entries, where a large tile on the same instructions
/// has 10. Small tiles load more for each multiplication.
fn relative_rate(kernel: Kernel) -> usize {
    match kernel.family {
        Family::SmallHopperGemm => 6,
        Family::SmallGemm => 8,
        // It competes with the portable kernels, which use no matrix unit.
        Family::CooperativeGemm => 50,
        _ => 10,
    }
}

/// How long a kernel takes for `problems` results, in a unit that serves only to compare kernels.
/// Tiles run in waves of one to a multiprocessor, and a partial tile or wave costs as much as a
/// whole one.
pub fn time(profile: &Profile, kernel: Kernel, result: Shape, problems: usize) -> usize {
    let [tiles_m, tiles_n] = tile_grid(kernel, result);
    let waves = (tiles_m * tiles_n * problems).div_ceil(profile.multiprocessors);
    let tile = kernel.tile();
    waves * tile.m * tile.n / relative_rate(kernel)
}

/// A product's kernel with large tiles, and the one with small tiles.
#[derive(Clone, Copy)]
pub struct Candidates {
    pub large: Kernel,
    pub small: Kernel,
}

impl Candidates {
    /// A tie goes to the large tile.
    pub fn fastest(self, profile: &Profile, result: Shape, problems: usize) -> Kernel {
        std::cmp::min_by_key(self.large, self.small, |&it| time(profile, it, result, problems))
    }
}
