// Which entries of a tile of C a thread accumulates, in products without tensor cores.
//
// The threads form a grid. Each owns THREAD_M by THREAD_N accumulators, in runs of RUN
// adjacent rows or columns, so that one 16-byte load from shared memory fetches a run.
#pragma once
#include "dialect.h"

const int THREAD_GRID_ROWS = THREADS > 64 ? 16 : 8;
const int THREAD_GRID_COLS = THREADS / THREAD_GRID_ROWS;
const int THREAD_M = TILE_M / THREAD_GRID_ROWS;
const int THREAD_N = TILE_N / THREAD_GRID_COLS;
const int RUN = 16 / SCALAR_BYTES < THREAD_N ? 16 / SCALAR_BYTES : THREAD_N;

// The position of a thread's entry `own`, when the runs of `threads` threads take turns.
FUNCTION int interleave(int thread, int threads, int own) {
    return (own / RUN * threads + thread) * RUN + own % RUN;
}

// The row and the column in the tile of a thread's accumulator. A warp covers 8 by 4 of the thread
// grid, so that its loads touch few distinct addresses.
const int WARPS_DOWN = THREAD_GRID_ROWS / 8;
FUNCTION int row_of(int own) {
    return interleave(THREAD % 8 + THREAD / 32 % WARPS_DOWN * 8, THREAD_GRID_ROWS, own);
}
FUNCTION int col_of(int own) {
    return interleave(THREAD / 8 % 4 + THREAD / 32 / WARPS_DOWN * 4, THREAD_GRID_COLS, own);
}
