// Which entries of a tile of C a thread accumulates, in products on mma.sync.
//
// The warps form a grid of two rows, unless each warp has a whole tile to itself. In each 8 by 8
// square of a warp's part, lane l has row l / 4, and columns 2 (l % 4) and the next.
#pragma once
#include "ptx/registers.h"

constexpr int WARP_M = IS_TILE_PER_WARP ? TILE_M : TILE_M / 2;
constexpr int WARP_N = IS_TILE_PER_WARP ? TILE_N : TILE_N / (WARPS / 2);
constexpr int THREAD_M = WARP_M / 8;
constexpr int THREAD_N = WARP_N / 4;

FUNCTION int warp_row() { return IS_TILE_PER_WARP ? 0 : warp_id() % 2 * WARP_M; }
FUNCTION int warp_col() { return IS_TILE_PER_WARP ? 0 : warp_id() / 2 * WARP_N; }

// The row and the column in the tile of a thread's accumulator.
FUNCTION int row_of(int own) { return warp_row() + own * 8 + lane_id() / 4; }
#ifdef COMPLEX
// The instruction's two adjacent columns are the real and imaginary parts of one sum.
FUNCTION int col_of(int own) { return warp_col() + own * 4 + THREAD % 4; }
#else
FUNCTION int col_of(int own) { return warp_col() + own / 2 * 8 + THREAD % 4 * 2 + own % 2; }
#endif
