// What the kernels that factor a panel share. A panel is a few adjacent columns, from the diagonal
// down. A group of threads takes one, and a block has several groups if the panels are short.
#pragma once
#include "common/matrix.h"

#define ALL_COLS UNROLL for (int col = 0; col < TILE_N; col++)

const int NO_BREAKDOWN = -1;

// A barrier for a group of this many threads. Every thread of the block must come to it.
FUNCTION void group_barrier(int group_threads) {
#ifdef __CUDA_ARCH__
    if (group_threads <= 32) return __syncwarp();
#endif
    barrier();
}

// Keeps a problem's outcome: zero, or one more than the first pivot that broke down. The panel
// starts at column `first`, and broke down in its own column `broken`.
FUNCTION void record_outcome(Matrix outcome, i64 first, int broken) {
    i64 own = broken == NO_BREAKDOWN ? i64(0) : first + broken + 1;
    if (first == i64(0) || (own > i64(0) && load_int64(outcome.address) == i64(0))) {
        store_int64(outcome.address, own);
    }
}

// A kernel that keeps rows in registers goes through them in strips of columns, and rotates the strip
// to the left after each step. The column of the step is then always the strip's first, so only the
// loop over the strips need be unrolled.
//
//   before step 0   | a0  a1  a2  a3 | a4  ...
//   before step 1   | a1' a2' a3' l0 | a4' ...
//   before step 2   | a2" a3" l0  l1 | a4" ...
//
// This gives the column that is at a place after so many steps.
FUNCTION int rotated_col(int place, int steps, int strip_cols) {
    int first = place & -strip_cols;
    return (steps & -strip_cols) == first ? first + ((place + steps) & (strip_cols - 1)) : place;
}

// Narrower strips would spare more of the finished columns, and make more code.
const int STRIP_COLS = TILE_N < 8 ? TILE_N : 8;
#define ALL_STRIPS(first) UNROLL for (int first = 0; first < TILE_N; first += STRIP_COLS)
#define STEPS_OF_STRIP(first, steps) \
    ROLLED for (int step = first; step < min(steps, first + STRIP_COLS); step++)
