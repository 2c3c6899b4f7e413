//! Large 16-bit products whose factors no tensor map can describe. Copying panels of them to
//! aligned scratch takes a small part of the time that Hopper's kernel then saves.

use super::products::{quicker, tensor};
use crate::{args::Args, catalog::Family, catalog::Kernel, launch::Launcher, operand::Operand};
use ferroblas_types::{Result, c64, internal::Geometry};
use std::ops::Range;

/// The entries of a factor's panel: 32 MiB, which is about an L2 cache.
const PANEL: usize = 1 << 24;
/// Panels start at multiples of the largest tile's side.
const SIDE: usize = 256;
/// Lines start on a multiple of so many entries, which is a cache line.
const ALIGNMENT: usize = 64;

pub fn pays([m, n, k]: [usize; 3]) -> bool {
    m.min(n).min(k) >= SIDE && k <= PANEL / SIDE / 2
}

/// The runs of rows in which a factor, whose columns are the depth, is taken.
fn panels(factor: Operand) -> impl Iterator<Item = Range<usize>> + use<> {
    let (rows, most) = (factor.rows(), PANEL / factor.cols().next_multiple_of(ALIGNMENT));
    let is_whole = tensor(factor).is_some() || rows.next_multiple_of(ALIGNMENT) <= most;
    let even = rows.div_ceil(rows.div_ceil(most / SIDE * SIDE)).next_multiple_of(SIDE);
    let step = if is_whole { rows } else { even };
    (0..rows).step_by(step).map(move |first| first..rows.min(first + step))
}

/// Where a panel's copy goes, if it needs one.
fn place<'a>(panel: Operand<'a>, scratch: Operand<'a>) -> Option<Operand<'a>> {
    let lines = if panel.lies_by_rows() { panel.t() } else { panel };
    let pitch = lines.rows().next_multiple_of(ALIGNMENT) as isize;
    let copy = scratch.moved((0, Geometry::new(lines.rows(), lines.cols(), 1, pitch)));
    tensor(panel).is_none().then_some(if panel.lies_by_rows() { copy.t() } else { copy })
}

impl Launcher<'_> {
    pub fn realigned_product(
        &mut self,
        kernels: [Kernel; 2],
        [a, b, c]: [Operand; 3],
        scalars: [c64; 2],
    ) -> Result {
        let (b, k) = (b.t(), a.cols());
        let room = |rows: usize| {
            PANEL
                .min(rows.next_multiple_of(ALIGNMENT).saturating_mul(k.next_multiple_of(ALIGNMENT)))
        };
        let workspace = self.workspace(&[room(a.rows()) + room(b.rows()), a.element.size()])?;
        let for_a = Operand::new(&workspace, a.element, a.geometry);
        let for_b = for_a.moved((room(a.rows()) as isize, b.geometry));
        for cols in panels(b) {
            let right = self.aligned(b.part(cols.clone(), 0..k), for_b)?;
            for rows in panels(a) {
                let left = self.aligned(a.part(rows.clone(), 0..k), for_a)?;
                let operands = [left, right.t(), c.part(rows, cols.clone())];
                let kernel = quicker(kernels, operands[2], 1);
                self.tiled_product(kernel, 0, operands, scalars, (1, 0))?;
            }
        }
        Ok(())
    }

    fn aligned<'a>(&mut self, panel: Operand<'a>, scratch: Operand<'a>) -> Result<Operand<'a>> {
        let Some(copy) = place(panel, scratch) else { return Ok(panel) };
        self.elementwise(
            self.kernel(Family::Copy, panel.element),
            [panel, panel, copy],
            Args::new,
        )?;
        Ok(copy)
    }
}
