//! Cuts a block of C, of `m` rows and `nc` columns, into a grid of tasks.
//!
//! The cut has three levels. First each thread gets one rectangle, in the grid that moves the least
//! data. Then each rectangle is cut further where that costs little, because threads claim tasks
//! one at a time, and so a fast thread can make up for a slow one. Last, the final task of each
//! rectangle is cut again (tail splitting), so that the threads finish together.
//!
//! Two threads, with three row tasks each and split tails, claim the rows of C in this order:
//!
//! ```text
//!     ┌───────┬───────┬──┬──┬──┐┌───────┬───────┬──┬──┬──┐
//!     │   0   │   2   │4 │5 │6 ││   1   │   3   │7 │8 │9 │     rows of C →
//!     └───────┴───────┴──┴──┴──┘└───────┴───────┴──┴──┴──┘
//!             row group 0               row group 1
//! ```
//!
//! These constants have been timed on two threads only. For 8 to 128 threads, `tests.rs` checks on
//! a simulated pool that the shares are even.

use super::strategy::Blocking;
use crate::product::Prefetch;
use crate::strided::share;
use core::ops::Range;

/// The most tasks that one thread's rectangle is cut into, before tail splitting.
const MAX_TASKS_PER_THREAD: usize = 32;
/// Fetching a task's rows of A costs about as much as this many more columns of tiles, and fetching
/// its columns of B as much as this many more rows of tiles.
const FETCH_COST_TILES: usize = 2;
/// With this many blocks of `mc` rows for each thread, fetching a shared packed B counts as free.
const FREE_B_BLOCKS_PER_THREAD: usize = 2;
/// With at least this many blocks of `mc` rows per thread, only m is partitioned: that is enough to
/// balance the load.
const TALL_BLOCKS_PER_THREAD: usize = 4;
/// A rectangle of a full C is cut between columns only into tasks at least this many tiles wide.
const MIN_TASK_COL_TILES: usize = 64;

/// The tasks of a triangle are unequal, so each rectangle has at least this many row tasks.
const TRIANGLE_MIN_ROW_TASKS: usize = 4;
/// On more than two threads, a rectangle of a triangle is cut into about this many tasks in all.
const TRIANGLE_TASKS_PER_THREAD: usize = 16;
/// Those tasks are at least this many tiles wide.
const TRIANGLE_MIN_COL_TILES: usize = 2;

/// The parts that a tail task is split into. A thread that finishes first waits for half a part, on
/// average.
const TAIL_PARTS: usize = 3;
/// Tails are split only if each part has at least this many rows of tiles.
const TAIL_MIN_ROW_TILES: usize = 2;

/// The tasks of one block of C. They are numbered row by row.
#[derive(Clone, Copy, Debug)]
pub struct TaskGrid {
    /// The threads that run them.
    pub threads: usize,
    /// The parts that the rows are cut into, before tail splitting.
    row_tasks: usize,
    /// The parts that the columns are cut into.
    pub col_tasks: usize,
    /// The row tasks form this many groups of adjacent ones, and are handed out from each group in
    /// turn. Threads on adjacent rows would prefetch each other's part of C.
    row_groups: usize,
    /// The last this many row tasks to be handed out are each split into [`TAIL_PARTS`].
    tails: usize,
}

impl TaskGrid {
    /// One task, on the calling thread.
    pub const SINGLE: Self =
        Self { threads: 1, row_tasks: 1, col_tasks: 1, row_groups: 1, tails: 0 };

    /// The grid for at most `max_threads` threads, which is at least two.
    pub fn new(
        blocking: &Blocking,
        m: usize,
        mr: usize,
        is_triangle: bool,
        max_threads: usize,
    ) -> Self {
        let row_tiles = m.div_ceil(mr);
        let col_tiles = blocking.nc.div_ceil(blocking.nr);
        let has_blocks_per_thread = |blocks: usize| m >= blocks * max_threads * blocking.mc;
        let is_tall = has_blocks_per_thread(TALL_BLOCKS_PER_THREAD);

        // One rectangle for each thread, in the grid whose largest rectangle costs least.
        let b_is_free = blocking.pack_b && has_blocks_per_thread(FREE_B_BLOCKS_PER_THREAD);
        let b_cost = if b_is_free { 0 } else { FETCH_COST_TILES };
        let cost = |&(rows, cols): &(usize, usize)| {
            let height = row_tiles.div_ceil(rows) + b_cost;
            height.saturating_mul(col_tiles.div_ceil(cols) + FETCH_COST_TILES)
        };
        let fewest_rows = if is_tall { max_threads } else { 1 };
        let (thread_rows, thread_cols) = (fewest_rows..=max_threads.min(row_tiles))
            .map(|rows| (rows, (max_threads / rows).min(col_tiles)))
            .min_by_key(cost)
            .unwrap_or((1, 1));

        // Cutting a rectangle between rows is free where its blocks of `mc` rows end anyway.
        let fewest_row_parts =
            if is_triangle { TRIANGLE_MIN_ROW_TASKS.min(row_tiles / thread_rows) } else { 1 };
        let row_parts =
            m.div_ceil(thread_rows * blocking.mc).clamp(fewest_row_parts, MAX_TASKS_PER_THREAD);

        // Cutting it between columns makes several tasks fetch, or pack, the same rows of A.
        let width = col_tiles / thread_cols;
        // Whether there are enough tasks down C to balance the load.
        let rows_suffice = thread_cols == 1 && row_parts >= TALL_BLOCKS_PER_THREAD;
        let col_parts = if is_tall || (blocking.pack_a && rows_suffice) {
            1
        } else if is_triangle && max_threads > 2 {
            (width / TRIANGLE_MIN_COL_TILES).clamp(1, TRIANGLE_TASKS_PER_THREAD.div_ceil(row_parts))
        } else {
            (width / MIN_TASK_COL_TILES).clamp(1, MAX_TASKS_PER_THREAD / row_parts)
        };

        let row_tasks = thread_rows * row_parts;
        let col_tasks = thread_cols * col_parts;
        let has_long_tasks =
            col_tasks == 1 && row_tiles >= TAIL_MIN_ROW_TILES * TAIL_PARTS * row_tasks;
        // Splitting would shorten the streams down the columns of an A that comes from memory.
        let streams_a = blocking.prefetch == Prefetch::A;
        Self {
            threads: thread_rows * thread_cols,
            row_tasks,
            col_tasks,
            // The driver hands out a triangle's rows in order, from the longest.
            row_groups: if is_triangle { 1 } else { thread_rows },
            tails: if has_long_tasks && !is_triangle && !streams_a { thread_rows } else { 0 },
        }
    }

    #[inline]
    pub fn task_count(&self) -> usize {
        (self.row_tasks + (TAIL_PARTS - 1) * self.tails) * self.col_tasks
    }

    /// The rows that `task` has, of the `m` rows of C.
    pub fn rows_of(&self, task: usize, m: usize, mr: usize) -> Range<usize> {
        let unsplit_rows = |turn: usize| {
            let group = turn % self.row_groups;
            let position = group * (self.row_tasks / self.row_groups) + turn / self.row_groups;
            share(0..m, mr, self.row_tasks, position)
        };
        let turn = task / self.col_tasks;
        let first_tail = self.row_tasks - self.tails;
        match turn.checked_sub(first_tail) {
            None => unsplit_rows(turn),
            Some(part) => {
                let tail = unsplit_rows(first_tail + part / TAIL_PARTS);
                share(tail, mr, TAIL_PARTS, part % TAIL_PARTS)
            }
        }
    }

    /// The columns that `task` has, of the block's columns `cols`.
    #[inline]
    pub fn cols_of(&self, task: usize, cols: Range<usize>, nr: usize) -> Range<usize> {
        share(cols, nr, self.col_tasks, task % self.col_tasks)
    }
}
