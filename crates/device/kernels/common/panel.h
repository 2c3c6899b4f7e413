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

// A kernel that keeps rows in registers rotates them to the left after each step. The column of the
// step is then always the first, so the loop over the steps need not be unrolled.
//
//   before step 0   | a0  a1  a2  a3 |
//   before step 1   | a1' a2' a3' l0 |
//   before step 2   | a2" a3" l0  l1 |
//
// This gives the column that is at a place after so many steps.
FUNCTION int rotated_col(int place, int steps) { return (place + steps) & (TILE_N - 1); }
