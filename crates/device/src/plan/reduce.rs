//! asum, dot, iamax and nrm2.

use super::planner::{Planner, general};
use crate::catalog::params::ReduceParams;
use crate::catalog::{Family, PARTIAL_BYTES, THREADS};
use crate::memory::Operand;
use ferroblas_types::ElementType;

// These two were fitted to an H100.
/// The largest devices hold about a thousand blocks at once. With a few times that, the last blocks
/// to finish keep the device waiting only briefly.
const MAX_BLOCKS: usize = 4096;
/// One block does the work of this many in less time than a second launch takes.
const MAX_BLOCKS_FOR_ONE_LAUNCH: usize = 4;

impl Planner<'_> {
    /// Reduces `x`, or for dot `x` and `y`, into the one entry of `result`.
    pub fn reduce(&mut self, family: Family, x: Operand, y: Operand, result: Operand) {
        let kernel = self.kernel(family, x.element);
        let len = x.rows();
        let in_one_block = ReduceParams {
            is_final: true,
            x: general(x),
            y: general(y),
            entry_count: len,
            entries_per_block: len,
            result: result.address,
            ..ReduceParams::default()
        };
        let step = THREADS * kernel.items();
        let entries_per_block = len.div_ceil(MAX_BLOCKS).max(1).next_multiple_of(step);
        let blocks = len.div_ceil(entries_per_block);
        if blocks <= MAX_BLOCKS_FOR_ONE_LAUNCH {
            return self.launch(kernel, 1, &in_one_block);
        }
        let words = [PARTIAL_BYTES / size_of::<f64>(), blocks];
        self.with_scratch(ElementType::F64, words, |planner, scratch| {
            let with_partials = ReduceParams { partials: scratch.address, ..in_one_block };
            let first = ReduceParams { is_final: false, entries_per_block, ..with_partials };
            planner.launch_looping(kernel, blocks, entries_per_block / step, &first);
            let second = ReduceParams {
                reads_partials: true,
                entry_count: blocks,
                entries_per_block: blocks,
                ..with_partials
            };
            planner.launch(kernel, 1, &second);
        });
    }
}
