//! Chooses and launches the kernel for a panel of LU or QR.

use crate::catalog::params::PanelParams;
use crate::catalog::{CLUSTER_BLOCKS, Family, Kernel, THREADS};
use crate::memory::Operand;
use crate::plan::planner::{Planner, general, kernel_type, log2_covering};
use std::cmp::Reverse;

/// One block goes through a panel in memory, so for the sake of watchdogs it has no more entries.
const MAX_ENTRIES_IN_MEMORY: usize = 1 << 24;

/// The families that can factor a panel, by where they keep it.
pub struct Families {
    pub in_memory: Family,
    pub in_block: Family,
    pub in_cluster: Family,
}

/// A kernel, and how it takes a panel.
#[derive(Clone, Copy)]
pub struct PanelKernel {
    kernel: Kernel,
    /// The most columns.
    pub width: usize,
    /// The blocks that share a panel.
    blocks: usize,
    log2_group_threads: u32,
    /// The passes that a thread makes for each column.
    passes: usize,
}

impl Planner<'_> {
    /// The kernel for panels with the rows of `a`. Widest is best, until all columns fit.
    pub(super) fn choose_panel(&self, families: &Families, a: Operand) -> PanelKernel {
        let in_registers = |family, blocks: usize| {
            self.profile.kernels(family, kernel_type(a.element)).filter_map(move |kernel| {
                let tile = kernel.tile();
                let threads = a.rows().div_ceil(tile.m).max(tile.n);
                let log2_group_threads = log2_covering(threads, THREADS);
                let panel =
                    PanelKernel { kernel, width: tile.n, blocks, log2_group_threads, passes: 1 };
                (threads <= blocks * THREADS).then_some((panel, tile.m))
            })
        };
        let clusters_are_many = a.count() * CLUSTER_BLOCKS > self.profile.multiprocessors;
        let merit = |&(panel, thread_rows): &(PanelKernel, usize)| {
            let is_cluster = panel.blocks > 1;
            let columns = panel.width.min(a.cols());
            (
                !(is_cluster && clusters_are_many),
                columns,
                !is_cluster,
                Reverse((thread_rows, panel.width)),
            )
        };
        let that_fit = in_registers(families.in_block, 1)
            .chain(in_registers(families.in_cluster, CLUSTER_BLOCKS));
        if let Some((panel, _)) = that_fit.max_by_key(merit) {
            return panel;
        }
        let kernel = self.kernel(families.in_memory, a.element);
        PanelKernel {
            kernel,
            width: (MAX_ENTRIES_IN_MEMORY / a.rows()).clamp(1, kernel.tile().n),
            blocks: 1,
            log2_group_threads: log2_covering(a.rows(), THREADS),
            passes: a.rows().div_ceil(THREADS) * kernel.tile().n / kernel.items(),
        }
    }

    /// Factors `a`. `rest` has the parameters that do not follow from that.
    pub(super) fn launch_panel(&mut self, panel: PanelKernel, a: Operand, rest: PanelParams) {
        let PanelKernel { kernel, blocks, log2_group_threads, passes, .. } = panel;
        let params = PanelParams {
            problem_count: a.count(),
            a: general(a),
            rows: a.rows(),
            cols: a.cols() as u32,
            steps: a.rows().min(a.cols()) as u32,
            log2_group_threads,
            ..rest
        };
        let blocks = match blocks {
            1 => a.count().div_ceil(THREADS >> log2_group_threads),
            _ => a.count() * blocks,
        };
        self.launch_looping(kernel, blocks, passes * a.cols(), &params);
    }
}

impl PanelKernel {
    /// The columns of the left half of an `a` that is wider than a panel.
    pub fn left_half(self, a: Operand) -> usize {
        let steps = a.rows().min(a.cols());
        steps.div_ceil(2).next_multiple_of(self.width).min(steps)
    }
}
