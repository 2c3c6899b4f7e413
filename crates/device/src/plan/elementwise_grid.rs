//! How the blocks of an elementwise kernel cover a batch. See `kernels/portable/elementwise.h`.

use super::planner::log2_covering;
use crate::catalog::{Kernel, THREADS, params::ElementwiseGrid};
use crate::memory::{Batch, Operand};
use ferroblas_types::internal::Geometry;

/// The rows of a block's threads if it transposes. A squarer tile then uses whole cache lines of
/// both the input and the output.
const TRANSPOSING_THREAD_ROWS: usize = 32;

/// Transposes all operands if that makes the last one, the output, column-major.
pub fn by_output_columns<const N: usize>(operands: [Operand; N]) -> [Operand; N] {
    if operands[N - 1].is_row_major() { operands.map(Operand::t) } else { operands }
}

/// A matrix as one column, if its columns continue each other.
fn joined(matrix: Operand) -> Option<Operand> {
    let Geometry { shape, row_stride, col_stride } = matrix.geometry;
    let len = shape.rows.checked_mul(shape.cols)?;
    (row_stride.checked_mul(shape.rows as isize) == Some(col_stride))
        .then_some(Operand { geometry: Geometry::new(len, 1, row_stride, 0), ..matrix })
}

/// A strided batch of vectors as the columns of one matrix.
fn side_by_side(vectors: Operand) -> Option<Operand> {
    let Batch::Strided { count: count @ 2.., stride } = vectors.batch else { return None };
    let geometry =
        Geometry::new(vectors.rows(), count, vectors.geometry.row_stride, stride as isize);
    (vectors.cols() == 1).then_some(Operand { geometry, batch: Batch::SINGLE, ..vectors })
}

/// The same entries in as few and as long columns as all operands allow, with the last one, the
/// output, column-major.
pub fn simplified<const N: usize>(operands: [Operand; N]) -> [Operand; N] {
    let if_all_can = |operands: [Operand; N], change: fn(Operand) -> Option<Operand>| {
        let can = operands.iter().all(|&operand| change(operand).is_some());
        if can { operands.map(|operand| change(operand).unwrap_or(operand)) } else { operands }
    };
    let last = operands[N - 1];
    if last.cols() == 1 && last.is_single() {
        return operands;
    }
    let problems = if_all_can(by_output_columns(operands), joined);
    if_all_can(by_output_columns(if_all_can(problems, side_by_side)), joined)
}

/// The grid for a column-major `output`.
pub fn grid(kernel: Kernel, inputs: &[Operand], output: Operand) -> ElementwiseGrid {
    let [rows, cols] = [output.rows(), output.cols()];
    let items = kernel.items();
    let transposes = inputs.iter().any(Operand::is_row_major);
    let has_short_columns = rows < THREADS * items;
    let items_along_row = cols >= items && (transposes || has_short_columns);
    let log2_thread_rows = match items_along_row {
        true if transposes => log2_covering(rows, TRANSPOSING_THREAD_ROWS),
        true => log2_covering(rows, THREADS),
        false => log2_covering(rows.div_ceil(items), THREADS),
    };
    grid_of_blocks(kernel, [rows, cols], output.count(), log2_thread_rows, items_along_row)
}

pub fn grid_of_blocks(
    kernel: Kernel,
    [rows, cols]: [usize; 2],
    problem_count: usize,
    log2_thread_rows: u32,
    items_along_row: bool,
) -> ElementwiseGrid {
    let [items_down, items_across] =
        if items_along_row { [1, kernel.items()] } else { [kernel.items(), 1] };
    let thread_cols = THREADS >> log2_thread_rows;
    let blocks_down = rows.div_ceil(items_down << log2_thread_rows);
    let blocks_per_problem = blocks_down * cols.div_ceil(items_across * thread_cols);
    let log2_threads = match blocks_per_problem {
        1 => log2_thread_rows + log2_covering(cols.div_ceil(items_across), thread_cols),
        _ => THREADS.ilog2(),
    };
    ElementwiseGrid {
        rows,
        cols,
        blocks_down,
        blocks_per_problem,
        problem_count,
        log2_threads,
        log2_thread_rows,
        items_along_row,
    }
}

/// The blocks of a launch.
pub fn blocks(grid: &ElementwiseGrid) -> usize {
    (grid.blocks_per_problem * grid.problem_count).div_ceil(THREADS >> grid.log2_threads)
}
