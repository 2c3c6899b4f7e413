//! Making and applying plane rotations, and swap.

use super::elementwise_grid::{blocks, grid, simplified};
use super::planner::{Planner, general, scalar};
use crate::catalog::params::{RotateParams, RotgParams, RotmgParams};
use crate::catalog::{Family, THREADS};
use crate::memory::Operand;
use ferroblas_types::c64;

/// What `Planner::rotate` does to a pair of vectors.
#[derive(Clone, Copy)]
pub enum Rotation {
    Swap,
    Plane {
        cosine: c64,
        sine: c64,
    },
    /// Multiplies by what rotm's five numbers on the device describe.
    Modified(Operand),
}

impl Planner<'_> {
    pub fn rotate(&mut self, rotation: Rotation, x: Operand, y: Operand) {
        let kernel = self.kernel(Family::Rotate, x.element);
        // Each problem has a modified rotation of its own, so those stay apart.
        let [x, y] = if let Rotation::Modified(_) = rotation { [x, y] } else { simplified([x, y]) };
        let grid = grid(kernel, &[x], y);
        let mut params = RotateParams { grid, x: general(x), y: general(y), ..Default::default() };
        match rotation {
            Rotation::Swap => params.swaps = true,
            Rotation::Plane { cosine, sine } => {
                params.cosine = scalar(kernel, cosine);
                params.sine = scalar(kernel, sine);
            }
            Rotation::Modified(numbers) => {
                params.is_modified = true;
                params.rotm = general(numbers);
            }
        }
        self.launch(kernel, blocks(&grid), &params);
    }

    pub fn rotg(&mut self, operands: [Operand; 4]) {
        let kernel = self.kernel(Family::Rotg, operands[0].element);
        let problem_count = operands[0].count();
        let [a, b, c, s] = operands.map(general);
        let params = RotgParams { problem_count, a, b, c, s };
        self.launch(kernel, problem_count.div_ceil(THREADS), &params);
    }

    pub fn rotmg(&mut self, operands: [Operand; 5]) {
        let kernel = self.kernel(Family::Rotmg, operands[0].element);
        let problem_count = operands[0].count();
        let [d1, d2, x, y, result] = operands.map(general);
        let params = RotmgParams { problem_count, d1, d2, x, y, result };
        self.launch(kernel, problem_count.div_ceil(THREADS), &params);
    }
}
