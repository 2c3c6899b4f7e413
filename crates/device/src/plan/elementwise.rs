//! The operations that make one pass over the entries of a matrix.

use super::planner::{EngineCopy, Planner, Scalars, Step, general, log2_covering, matrix, scalar};
use crate::catalog::params::{CopyParams, ElementwiseGrid, Flags, GeamParams, RankUpdateParams};
use crate::catalog::params::{RotateParams, ScalarBits};
use crate::catalog::{Family, Kernel, THREADS};
use crate::memory::{Batch, Operand};
use ferroblas_types::{c64, internal::Geometry};

/// Copy engines are slower than a kernel on shorter runs than this.
const MIN_ENGINE_RUN_BYTES: usize = 512;
/// The drivers' limit on the pitch of a copy.
const MAX_PITCH_BYTES: usize = 1 << 31;
/// The rows of a block's threads if it transposes. A squarer tile then uses whole cache lines of
/// both the input and the output.
const TRANSPOSING_THREAD_ROWS: usize = 32;

/// What `Planner::rotate` does to a pair of vectors.
#[derive(Clone, Copy)]
pub enum Rotation {
    Swap,
    /// Multiplies by `[h11, h12, h21, h22]`.
    Matrix([c64; 4]),
    /// Multiplies by what rotm's five numbers on the device describe.
    Modified(Operand),
}

/// Transposes all operands if that makes the last one, the output, column-major.
fn by_output_columns<const N: usize>(operands: [Operand; N]) -> [Operand; N] {
    if operands[N - 1].is_row_major() { operands.map(Operand::t) } else { operands }
}

/// The grid for a column-major `output`. See `kernels/portable/elementwise.h`.
fn grid(kernel: Kernel, inputs: &[Operand], output: Operand) -> ElementwiseGrid {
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
    grid_of_blocks(kernel, [rows, cols], log2_thread_rows, items_along_row)
}

fn grid_of_blocks(
    kernel: Kernel,
    [rows, cols]: [usize; 2],
    log2_thread_rows: u32,
    items_along_row: bool,
) -> ElementwiseGrid {
    let items = kernel.items();
    let thread_rows = 1 << log2_thread_rows;
    let thread_cols = THREADS >> log2_thread_rows;
    let (block_height, block_width) = match items_along_row {
        true => (thread_rows, thread_cols * items),
        false => (thread_rows * items, thread_cols),
    };
    let blocks_down = rows.div_ceil(block_height);
    let blocks_per_problem = blocks_down * cols.div_ceil(block_width);
    ElementwiseGrid {
        rows,
        cols,
        blocks_down,
        blocks_per_problem,
        log2_thread_rows,
        items_along_row,
    }
}

/// The copy for a copy engine, if the host's memory is at one end and the layout suits an engine.
fn engine_copy(source: Operand, target: Operand) -> Option<EngineCopy> {
    let ends = [source, target];
    let has_contiguous_columns = ends.iter().all(|end| end.geometry.row_stride == 1);
    if source.is_conjugated || !has_contiguous_columns || !ends.iter().any(|end| end.is_pinned) {
        return None;
    }
    let column_bytes = target.rows() * target.element.size();
    let pitches = ends.map(|end| end.bytes(end.geometry.col_stride) as usize);
    let by_columns = EngineCopy {
        source: source.address,
        source_pitch: pitches[0],
        target: target.address,
        target_pitch: pitches[1],
        run_bytes: column_bytes,
        run_count: target.cols(),
    };
    if target.cols() == 1 || pitches == [column_bytes; 2] {
        return Some(EngineCopy {
            run_bytes: column_bytes * target.cols(),
            run_count: 1,
            ..by_columns
        });
    }
    let pitches_fit = pitches.iter().all(|pitch| (column_bytes..MAX_PITCH_BYTES).contains(pitch));
    (column_bytes >= MIN_ENGINE_RUN_BYTES && pitches_fit).then_some(by_columns)
}

impl Planner<'_> {
    /// `target = source`, for single matrices.
    pub fn copy(&mut self, source: Operand, target: Operand) {
        let [source, target] = by_output_columns([source, target]);
        match engine_copy(source, target) {
            _ if target.shape().is_empty() => {}
            Some(copy) => self.push(Step::Copy(copy)),
            None => self.copy_or_fill(source, target, None),
        }
    }

    /// Lends `build` a copy of a matrix or a batch in the workspace, with contiguous rows or
    /// columns that start at multiples of `line_multiple` entries.
    pub(super) fn with_copy(
        &mut self,
        source: Operand,
        is_row_major: bool,
        line_multiple: usize,
        build: impl FnOnce(&mut Self, Operand),
    ) {
        let lines = if is_row_major { source.t() } else { source };
        let pitch = lines.rows().next_multiple_of(line_multiple);
        let count = source.count();
        self.with_scratch(source.element, [pitch, lines.cols() * count], |planner, scratch| {
            let stride = if count > 1 { pitch * lines.cols() } else { 0 };
            let geometry = Geometry { shape: lines.shape(), ..scratch.geometry };
            let copy = Operand { geometry, batch: Batch::Strided { count, stride }, ..scratch };
            planner.copy_or_fill(lines, copy, None);
            build(planner, if is_row_major { copy.t() } else { copy });
        });
    }

    /// Sets every entry to the element whose bytes begin `value`.
    pub fn fill(&mut self, value: ScalarBits, target: Operand) {
        self.copy_or_fill(target, target, Some(value));
    }

    fn copy_or_fill(&mut self, source: Operand, target: Operand, fill_value: Option<ScalarBits>) {
        let kernel = self.kernel(Family::Copy, target.element);
        let [source, target] = by_output_columns([source, target]);
        let params = CopyParams {
            fills: fill_value.is_some(),
            grid: grid(kernel, &[source], target),
            source: general(source),
            target: general(target),
            fill_value: fill_value.unwrap_or_default(),
        };
        self.launch(kernel, params.grid.blocks_per_problem * target.count(), &params);
    }

    /// `C = alpha A + beta B`. A matrix whose scalar is zero is not read.
    pub fn geam(&mut self, scalars: Scalars, [a, b, c]: [Operand; 3]) {
        self.launch_geam(scalars, [a, b, c], false);
    }

    /// `C = beta C`, without reading C if `beta` is zero.
    pub(super) fn scale(&mut self, beta: c64, c: Operand) {
        if beta != c64::ONE {
            self.geam(Scalars { alpha: beta, beta: c64::ZERO }, [c; 3]);
        }
    }

    /// `x = alpha x`, which multiplies even by zero.
    pub fn scal(&mut self, alpha: c64, x: Operand) {
        if alpha != c64::ONE {
            self.launch_geam(Scalars { alpha, beta: c64::ZERO }, [x; 3], true);
        }
    }

    fn launch_geam(&mut self, scalars: Scalars, operands: [Operand; 3], always_reads_a: bool) {
        let [a, b, c] = by_output_columns(operands);
        let kernel = self.kernel(Family::Geam, c.element);
        let params = GeamParams {
            always_reads_a,
            grid: grid(kernel, &[a, b], c),
            a: general(a),
            b: general(b),
            c: general(c),
            alpha: scalar(kernel, scalars.alpha),
            beta: scalar(kernel, scalars.beta),
        };
        self.launch(kernel, params.grid.blocks_per_problem * c.count(), &params);
    }

    pub fn rotate(&mut self, rotation: Rotation, x: Operand, y: Operand) {
        let kernel = self.kernel(Family::Rotate, x.element);
        let grid = grid(kernel, &[x], y);
        let mut params = RotateParams { grid, x: general(x), y: general(y), ..Default::default() };
        match rotation {
            Rotation::Swap => params.swaps = true,
            Rotation::Matrix(entries) => {
                [params.h11, params.h12, params.h21, params.h22] =
                    entries.map(|entry| scalar(kernel, entry));
            }
            Rotation::Modified(numbers) => {
                params.is_modified = true;
                params.rotm_address = numbers.address;
                params.rotm_stride = numbers.bytes(numbers.geometry.row_stride);
            }
        }
        self.launch(kernel, grid.blocks_per_problem * y.count(), &params);
    }

    /// `A += alpha x yᵀ`, in the part of A that `a_flags` names. If A is Hermitian, that is `x yᴴ`.
    pub fn rank_1_update(&mut self, alpha: c64, [x, y, a]: [Operand; 3], a_flags: Flags) {
        self.rank_update(alpha, [x, y, a], a_flags, false);
    }

    /// The same, and then the transpose of that term, which is conjugated if A is Hermitian.
    pub fn rank_2_update(&mut self, alpha: c64, [x, y, a]: [Operand; 3], a_flags: Flags) {
        self.rank_update(alpha, [x, y, a], a_flags, true);
    }

    fn rank_update(
        &mut self,
        alpha: c64,
        [x, y, a]: [Operand; 3],
        a_flags: Flags,
        is_rank_2: bool,
    ) {
        let is_hermitian = a_flags.has(Flags::HERMITIAN);
        if alpha == c64::ZERO || a.shape().is_empty() {
            return;
        } else if a.is_row_major() {
            let transposed = [y.conj_if(is_hermitian), x.conj_if(is_hermitian), a.t()];
            return self.rank_update(alpha, transposed, a_flags.flip_triangle(), is_rank_2);
        } else if a_flags.has(Flags::UPPER) {
            // An upper triangle is a lower one with its rows and columns reversed.
            let reversed = [x, y, a.t().reverse_rows().t()].map(Operand::reverse_rows);
            return self.rank_update(alpha, reversed, a_flags.flip_triangle(), is_rank_2);
        }
        let kernel = self.kernel(Family::RankUpdate, a.element);
        let items = kernel.items();
        // The kernel folds a triangle into a rectangle.
        let [rows, cols] = match a_flags.has(Flags::LOWER) {
            true => [a.rows() + items, a.cols().div_ceil(2 * items) * items],
            false => [a.rows(), a.cols()],
        };
        let params = RankUpdateParams {
            is_rank_2,
            grid: grid_of_blocks(kernel, [rows, cols], log2_covering(rows, THREADS), true),
            x: general(x),
            y: general(y),
            a: matrix(a, a_flags),
            alpha: scalar(kernel, alpha),
            mirror_alpha: scalar(kernel, if is_hermitian { alpha.conj() } else { alpha }),
        };
        self.launch(kernel, params.grid.blocks_per_problem * a.count(), &params);
    }
}
