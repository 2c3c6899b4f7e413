//! Large 16-bit products whose factors TMA cannot load, as with an odd leading dimension.
//!
//! Panels of such a factor are copied to aligned scratch. That takes a small part of the time that
//! Hopper's kernel then saves.

use super::{cost::Candidates, planner::Planner, product::Product, tma};
use crate::catalog::Profile;
use crate::memory::Operand;
use ferroblas_types::internal::Geometry;
use std::ops::Range;

/// The side of the largest tile. Panels start at multiples of it, and a product with a shorter
/// dimension does not repay the copies.
const TILE_SIDE: usize = 256;
/// The lines of a copy start at multiples of this many entries, which make one cache line.
const ALIGNMENT: usize = 64;

/// The most entries of a panel: the largest power of two that fits in L2.
fn panel_entries(profile: &Profile, factor: Operand) -> usize {
    (1 << profile.l2_bytes.max(1).ilog2()) / factor.element.size()
}

pub fn pays(profile: &Profile, product: Product) -> bool {
    let is_large = product.m().min(product.n()).min(product.k()) >= TILE_SIDE;
    let panel_has_two_tiles = 2 * TILE_SIDE * product.k() <= panel_entries(profile, product.a);
    product.c.is_single() && is_large && panel_has_two_tiles
}

/// The ranges of rows in which a factor, whose columns are k, is taken.
fn panels(factor: Operand, max_entries: usize) -> impl Iterator<Item = Range<usize>> {
    let rows = factor.rows();
    let max_rows = max_entries / factor.cols().next_multiple_of(ALIGNMENT);
    let is_one_panel =
        tma::layout(factor).is_some() || rows.next_multiple_of(ALIGNMENT) <= max_rows;
    let panel_count = rows.div_ceil(max_rows / TILE_SIDE * TILE_SIDE);
    let panel_rows =
        if is_one_panel { rows } else { rows.div_ceil(panel_count).next_multiple_of(TILE_SIDE) };
    (0..rows).step_by(panel_rows).map(move |first| first..rows.min(first + panel_rows))
}

impl Planner<'_> {
    pub(super) fn realigned(&mut self, kernels: Candidates, product: Product) {
        let max_entries = panel_entries(self.profile, product.a);
        let k = product.k();
        let b = product.b.t();
        for cols in panels(b, max_entries) {
            self.with_aligned(b.part(cols.clone(), 0..k), |planner, b_panel| {
                for rows in panels(product.a, max_entries) {
                    planner.with_aligned(product.a.part(rows.clone(), 0..k), |planner, a_panel| {
                        let c = product.c.part(rows, cols.clone());
                        let kernel = kernels.fastest(planner.profile, c.shape(), 1);
                        planner.tiled(
                            kernel,
                            Product { a: a_panel, b: b_panel.t(), c, ..product },
                            0,
                        );
                    });
                }
            });
        }
    }

    /// Lends `build` the panel itself if TMA can load it, and otherwise a copy in the same order.
    fn with_aligned(&mut self, panel: Operand, build: impl FnOnce(&mut Self, Operand)) {
        if tma::layout(panel).is_some() {
            return build(self, panel);
        }
        let lines = if panel.is_row_major() { panel.t() } else { panel };
        let pitch = lines.rows().next_multiple_of(ALIGNMENT);
        self.with_scratch(panel.element, [pitch, lines.cols()], |planner, scratch| {
            let geometry = Geometry { shape: lines.shape(), ..scratch.geometry };
            let copy = Operand { geometry, ..scratch };
            let copy = if panel.is_row_major() { copy.t() } else { copy };
            planner.copy_by_kernel(panel, copy);
            build(planner, copy);
        });
    }
}
