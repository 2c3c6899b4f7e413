//! asum, dot, iamax, iamin and nrm2.

use super::planner::{Planner, general, log2_covering, output};
use crate::catalog::params::{Flags, ReduceParams};
use crate::catalog::{Family, Kernel, PARTIAL_BYTES, THREADS};
use crate::memory::Operand;
use ferroblas_types::ElementType;

// These were fitted to an H100.
/// The largest devices hold about a thousand blocks at once. With a few times that, the last blocks
/// to finish keep the device waiting only briefly.
const MAX_BLOCKS: usize = 4096;
/// One block does the work of this many in less time than a second launch takes.
const MAX_BLOCKS_FOR_ONE_LAUNCH: usize = 4;
/// In a large batch, a vector has at least the lanes that load this many adjacent bytes.
const MIN_ADJACENT_BYTES: usize = 16;
/// And at least so many that none makes more steps than this.
const MAX_STEPS: usize = 4;

/// The logarithm of the threads that share each of `x`'s vectors, if one block does it.
fn choose_lanes(kernel: Kernel, x: Operand) -> u32 {
    let len = x.rows();
    let to_fill_device = (MAX_BLOCKS * THREADS / x.count()).min(len.div_ceil(kernel.items()));
    // Lanes that would not have two steps each spend more on starting than they save.
    let worth_starting = (len / (2 * kernel.items())).max(2).min(len);
    let to_coalesce = (MIN_ADJACENT_BYTES / x.element.size()).min(worth_starting);
    let to_finish_soon = len.div_ceil(MAX_STEPS * kernel.items());
    log2_covering(to_fill_device.max(to_coalesce).max(to_finish_soon), THREADS)
}

impl Planner<'_> {
    /// Reduces `x`, or for dot `x` and `y`, into the one entry of `result`.
    pub fn reduce(&mut self, family: Family, x: Operand, y: Operand, result: Operand) {
        let kernel = self.kernel(family, x.element);
        let len = x.rows();
        let problem_count = result.count();
        let in_one_part = ReduceParams {
            problem_count,
            x: general(x),
            y: general(y),
            result: output(result, x.element, Flags::NONE),
            entry_count: len,
            entries_per_part: len,
            partials: 0,
            parts: 1,
            log2_lanes: THREADS.ilog2(),
            reads_partials: false,
        };
        let step = THREADS * kernel.items();
        let max_parts = MAX_BLOCKS.div_ceil(problem_count);
        let entries_per_part = len.div_ceil(max_parts).max(1).next_multiple_of(step);
        let parts = len.div_ceil(entries_per_part);
        if len <= MAX_BLOCKS_FOR_ONE_LAUNCH * step || parts == 1 {
            let log2_lanes = choose_lanes(kernel, x);
            let blocks = problem_count.div_ceil(THREADS >> log2_lanes);
            let steps = len.div_ceil(kernel.items() << log2_lanes);
            let params = ReduceParams { log2_lanes, ..in_one_part };
            return self.launch_looping(kernel, blocks, steps, &params);
        }
        let words = [PARTIAL_BYTES / size_of::<f64>(), parts * problem_count];
        self.with_scratch(ElementType::F64, words, |planner, scratch| {
            let with_partials = ReduceParams { partials: scratch.address, ..in_one_part };
            let first = ReduceParams { parts: parts as u32, entries_per_part, ..with_partials };
            planner.launch_looping(kernel, parts * problem_count, entries_per_part / step, &first);
            let second = ReduceParams {
                reads_partials: true,
                entry_count: parts,
                entries_per_part: parts,
                ..with_partials
            };
            planner.launch(kernel, problem_count, &second);
        });
    }
}
