//! gemv, trmv and symv in one launch: for bands, for small matrices, and for batches of those.

use super::planner::{Planner, Scalars, general, matrix};
use crate::catalog::params::{BatchedGemvParams, DirectGemvParams, Flags};
use crate::catalog::{Family, THREADS};
use crate::memory::{Operand, Storage};

// The direct kernel is taken where it is quicker by these figures. Times are in µs.
/// The latency of one round of loads.
const DIRECT_ROUND: f32 = 0.55;
/// The blocks that a multiprocessor holds.
const DIRECT_BLOCKS_PER_SM: usize = 4;
/// A multiprocessor's time for each 32-byte sector that it asks for.
const DIRECT_SECTOR: f32 = 0.0016;
/// What the tiled kernels and their second launch take more than the direct one, whatever the size.
const TILED_OVERHEAD: f32 = 3.5;
/// Their time for each byte that a multiprocessor reads.
const TILED_BYTE: f32 = 0.000_045;
/// Each problem of a batch takes their blocks at least as long as this many bytes do.
const MIN_TILED_BYTES: usize = 64 << 10;
/// This many adjacent rows of a column-major band start at the same column. They then use whole
/// sectors, and few of their loads are outside the band.
const BAND_ROWS_IN_STEP: usize = 8;
/// The batched kernel is taken if it has at least this many blocks for each multiprocessor.
const MIN_BATCHED_BLOCKS_PER_SM: usize = 2;
/// It sums a row in one thread, so there must not be too many lines.
const MAX_BATCHED_LINES: usize = 1024;
/// The direct kernel counts rows and columns in `int`.
const MAX_DIRECT_SIDE: usize = Operand::MAX_BAND_SIDE + 1;

/// The diagonals that are read on each side of the main one. With -1, that is left out too.
fn diagonals(a: Operand, a_flags: Flags) -> [isize; 2] {
    let [below, above] = a.diagonals();
    let [below, above] = [below.min(a.rows()), above.min(a.cols())].map(|it| it as isize);
    let other_side = |own: isize| match a_flags.has(Flags::SYMMETRIC) {
        true => own,
        false => -isize::from(a_flags.has(Flags::UNIT_DIAGONAL)),
    };
    if a_flags.has(Flags::LOWER) {
        [below, other_side(below)]
    } else if a_flags.has(Flags::UPPER) {
        [other_side(above), above]
    } else {
        [below, above]
    }
}

/// The adjacent rows that start at the same column, in a block of `rows` rows.
fn rows_in_step(a: Operand, rows: usize) -> usize {
    match a.is_row_major() {
        true => 1,
        false if a.is_band() => rows.min(BAND_ROWS_IN_STEP),
        false => rows,
    }
}

/// The most columns that a row goes through, in a block of `rows` rows.
fn row_length(a: Operand, a_flags: Flags, rows: usize) -> usize {
    let [below, above] = diagonals(a, a_flags);
    ((below + above + 1) as usize + rows_in_step(a, rows) - 1).min(a.cols())
}

impl Planner<'_> {
    /// The logarithm of the rows that a block of the direct kernel should have, if that kernel
    /// beats the tiled ones. Only it can do a band.
    pub(super) fn choose_direct_rows(&self, a: Operand, a_flags: Flags) -> Option<u32> {
        if a.rows().max(a.cols()) >= MAX_DIRECT_SIDE {
            return None;
        }
        let all_rows = a.rows().saturating_mul(a.count());
        let items = self.kernel(Family::DirectGemv, a.element).items();
        let multiprocessors = self.profile.multiprocessors;
        let entry_bytes = a.element.size();
        let is_symmetric = a_flags.has(Flags::SYMMETRIC);
        let is_triangle = a_flags.has(Flags::LOWER | Flags::UPPER) && !a.is_band();
        let stored_share = if is_triangle { 0.5 } else { 1.0 };
        let direct_time = |log2_rows: u32| {
            let rows = 1 << log2_rows;
            let lanes = THREADS >> log2_rows;
            let k = row_length(a, a_flags, rows);
            let blocks_per_sm = all_rows.div_ceil(rows).div_ceil(multiprocessors);
            let waves = blocks_per_sm.div_ceil(DIRECT_BLOCKS_PER_SM);
            let rounds = k.div_ceil(lanes * items).max(1) as f32 * waves as f32;
            // The sectors for each entry, if this many threads of a warp read adjacent ones.
            let sectors = |adjacent: usize| entry_bytes.max(32 / adjacent.min(32)) as f32 / 32.0;
            let per_entry = match a.is_row_major() {
                _ if is_symmetric => (sectors(rows) + sectors((32 / rows).max(1))) / 2.0,
                true => sectors(lanes) * stored_share,
                false => sectors(rows) * stored_share,
            };
            let traffic = (blocks_per_sm * rows) as f32 * k as f32 * per_entry * DIRECT_SECTOR;
            let latency = rounds * DIRECT_ROUND;
            traffic.max(latency) + traffic.min(latency) / 4.0
        };
        let times = (0..=THREADS.ilog2()).map(|log2_rows| (direct_time(log2_rows), log2_rows));
        let (time, log2_rows) = times.min_by(|a, b| a.0.total_cmp(&b.0))?;

        let bytes = a.rows() as f32 * (a.cols() * entry_bytes) as f32 * stored_share;
        let all_bytes = bytes + (a.count() - 1) as f32 * bytes.max(MIN_TILED_BYTES as f32);
        // The symv kernel's blocks are so large that even the smallest problem takes several steps.
        let overhead = TILED_OVERHEAD * if is_symmetric { 3.0 } else { 1.0 };
        let tiled_time = overhead + all_bytes / multiprocessors as f32 * TILED_BYTE;
        (time < tiled_time || a.is_band()).then_some(log2_rows)
    }

    pub(super) fn direct_gemv(
        &mut self,
        log2_thread_rows: u32,
        a_flags: Flags,
        [a, x, y]: [Operand; 3],
        scalars: Scalars,
    ) {
        let kernel = self.kernel(Family::DirectGemv, y.element);
        let rows = 1 << log2_thread_rows;
        let [below, above] = diagonals(a, a_flags);
        let params = DirectGemvParams {
            row_count: a.rows() * y.count(),
            a: matrix(a, a_flags),
            x: general(x),
            y: general(y),
            epilogue: scalars.epilogue(kernel),
            m: a.rows() as u32,
            k: a.cols() as u32,
            below: below as i32,
            above: above as i32,
            log2_thread_rows,
            rows_in_step: rows_in_step(a, rows) as u32,
        };
        let steps = row_length(a, a_flags, rows).div_ceil(kernel.items() * THREADS / rows);
        self.launch_looping(kernel, params.row_count.div_ceil(rows), steps, &params);
    }

    /// The problems in a block of the batched kernel, if that kernel suits a general A.
    pub(super) fn choose_batched_groups(&self, a: Operand) -> Option<usize> {
        let lines = if a.is_row_major() { a.t() } else { a };
        let groups = THREADS / lines.rows();
        let min_blocks = MIN_BATCHED_BLOCKS_PER_SM * self.profile.multiprocessors;
        let suits = a.storage == Storage::Dense && groups > 0 && lines.cols() <= MAX_BATCHED_LINES;
        (suits && a.count() >= min_blocks * groups).then_some(groups)
    }

    pub(super) fn batched_gemv(
        &mut self,
        groups: usize,
        [a, x, y]: [Operand; 3],
        scalars: Scalars,
    ) {
        let kernel = self.kernel(Family::BatchedGemv, y.element);
        let params = BatchedGemvParams {
            problem_count: y.count(),
            a: general(a),
            x: general(x),
            y: general(y),
            epilogue: scalars.epilogue(kernel),
            m: a.rows() as u32,
            k: a.cols() as u32,
            groups_per_block: groups as u32,
        };
        let lines = if a.is_row_major() { a.rows() } else { a.cols() };
        let steps = lines.div_ceil(kernel.items());
        self.launch_looping(kernel, y.count().div_ceil(groups), steps, &params);
    }
}
