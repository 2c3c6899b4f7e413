//! Products so small that a block takes several.

use crate::args::{Args, Array};
use crate::catalog::{Family, Kernel, THREADS};
use crate::launch::Launcher;
use crate::operand::Operand;
use ferroblas_types::{Result, c64};

/// Where problems can be staged, that is better from so many entries in their largest matrix on,
/// and up to so many rows and columns. Both were fitted to an H100.
const LEAST_STAGED: usize = 101;
const STAGED_SIDE: usize = 48;
/// With fewer blocks than this, a device is not full.
const BLOCKS: usize = 1024;

/// The entries of shared memory that `kernels/staged_product.h` takes for a factor whose columns
/// are the depth. The pitch is that of its `Whole`.
fn room(factor: Operand) -> usize {
    let lines = if Array::from(factor).lies_by_rows() { factor.t() } else { factor };
    ((lines.rows() + 3) / 8 * 8 + 4) * lines.cols()
}

impl Launcher<'_> {
    /// Launches a product if it is small, and tells whether it was.
    pub fn small_product(
        &mut self,
        flags: u32,
        [a, b, c]: [Operand; 3],
        scalars: [c64; 2],
    ) -> Result<bool> {
        let (side, k, count) = (c.rows().max(c.cols()), a.cols(), self.problems);
        let entries = (c.rows() * c.cols()).max(k.saturating_mul(side));
        let args = Args { k, count, ..Args::new(a, b.t(), c, flags) };
        let size = |kernel: Kernel| {
            // The last tile reads on for up to its height and a step, in lines of any length.
            let slack = (kernel.tile().rows.max(kernel.tile().cols) + 8) * (side.max(k) + 8);
            (kernel.shared_bytes() / a.element.size()).saturating_sub(slack)
        };
        let small =
            self.special(Family::SmallStagedProduct, a.element).filter(|it| side <= it.tile().cols);
        let staged = small.or(self.special(Family::StagedProduct, a.element)).filter(|&kernel| {
            side <= STAGED_SIDE && room(a) + room(b.t()) <= size(kernel) && k > 0
        });
        let is_tiny = entries < if staged.is_some() { LEAST_STAGED } else { THREADS + 1 };
        if is_tiny && flags == 0 && a.element.size() > 2 {
            let (kernel, split) = (self.kernel(Family::TinyProduct, a.element), THREADS / entries);
            let args = Args { chunk: entries, split, ..args }.with(kernel, &scalars);
            self.launch_in_all(kernel, count.div_ceil(split * kernel.items()), args)?;
        } else if let Some(kernel) = staged {
            let (split, warps) = (room(a) + room(b.t()), kernel.tile().threads / 32);
            let most = (size(kernel) / split).min(count.div_ceil(BLOCKS));
            // Every warp gets as many problems, or every problem as many warps.
            let chunk = if most >= warps { most / warps * warps } else { 1 << most.ilog2() };
            let shift = warps.div_ceil(chunk).ilog2();
            let args = Args { chunk, split, shift, ..args }.with(kernel, &scalars);
            self.launch_in_all(kernel, count.div_ceil(chunk), args)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
