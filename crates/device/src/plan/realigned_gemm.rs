//! The launches of a product whose factors are [realigned](super::realign): copies of panels, and
//! their products.

use super::realign::{ALIGNMENT, copy_of, panel_rows, panels};
use super::shape::{ProductShape, Storage};
use super::{planner::Planner, product::Product};
use crate::memory::Operand;

impl Planner<'_> {
    pub(super) fn realigned(&mut self, shape: &ProductShape, product: Product) {
        let k = shape.k;
        let a_panel_rows = panel_rows(self.profile, shape, shape.a, shape.m);
        for cols in panels(shape.n, panel_rows(self.profile, shape, shape.b, shape.n)) {
            let b = product.b.t().part(cols.clone(), 0..k);
            self.with_loadable(b, copy_of(shape, shape.b), |planner, b| {
                for rows in panels(shape.m, a_panel_rows) {
                    let a = product.a.part(rows.clone(), 0..k);
                    let c = product.c.part(rows, cols.clone());
                    planner.with_loadable(a, copy_of(shape, shape.a), |planner, a| {
                        planner.tiled_product(Product { a, b: b.t(), c, ..product });
                    });
                }
            });
        }
    }

    /// Lends `build` a copy of the panel if one is called for, and otherwise the panel itself.
    fn with_loadable(
        &mut self,
        panel: Operand,
        copy: Option<Storage>,
        build: impl FnOnce(&mut Self, Operand),
    ) {
        match copy {
            Some(storage) => self.with_copy(panel, storage.is_row_major, ALIGNMENT, build),
            None => build(self, panel),
        }
    }
}
