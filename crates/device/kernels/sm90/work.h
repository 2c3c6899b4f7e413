// The work items of sm90/gemm.cu, in the order of common/schedule.h.
//
// A division takes a warp about 150 cycles, and several would come before a launch's first load and
// before each epilogue. So the planner passes the reciprocals of the divisors.
#pragma once
#include "common/schedule.h"
#include "params/hopper_gemm.h"
#include "sm90/ring.h"
#include "sm90/store.h"

// A kernel with two sets of sums needs more registers than an even share gives its consumers. Its
// producer warp comes with three idle ones, since only a whole warpgroup can give registers up.
constexpr int PRODUCER_WARPS = THREADS % 128 == 0 ? 4 : 1;

// The consumers come first.
FUNCTION int consumer_warps() { return blockDim.x / 32 - PRODUCER_WARPS; }

FUNCTION int cluster_blocks(const HopperGemmParams &params) {
    return params.cluster_m * params.cluster_n;
}

// The block's place in its cluster, which has one block or two.
FUNCTION int rank_in_cluster(const HopperGemmParams &params) {
    return blockIdx.x & (cluster_blocks(params) - 1);
}

// `dividend / divisor`, where `reciprocal` is 2^63 / divisor + 1. That is exact for any two positive
// `int`s, since the excess is under 2^-32.
FUNCTION int divide(int dividend, i64 reciprocal) {
    return int(__umul64hi(uint(dividend) << 1, reciprocal));
}

// One block's share of a cluster's work item. A step is one stage's values of k.
struct Work {
    Item item;
    int problem, row, col;
    int first_step, steps;
};

FUNCTION Work work_of(const HopperGemmParams &params, int index) {
    Work work;
    work.item = {index, 0, 1};
    work.first_step = 0;
    work.steps = (params.k + TILE_K - 1) / TILE_K;
    int part = index - int(params.schedule.whole_tiles);
    if (part >= 0) {
        int splits = params.schedule.splits;
        int split_tile = divide(part, params.per_split);
        int split = part - split_tile * splits;
        int share = divide(work.steps, params.per_split);
        int longer_splits = work.steps - share * splits;
        work.item = {int(params.schedule.whole_tiles) + split_tile, split, splits};
        work.first_step = split * share + min(split, longer_splits);
        work.steps = share + (split < longer_splits);
    }

    work.problem = divide(work.item.tile, params.per_problem);
    int in_problem = work.item.tile - work.problem * params.tiles_m * params.tiles_n;
    int top = divide(in_problem, params.per_band) * GROUP_M;
    int in_band = in_problem - top * params.tiles_n;
    int band_height = min(params.tiles_m - top, GROUP_M);
    int col = band_height == GROUP_M ? uint(in_band) / GROUP_M : divide(in_band, params.per_last_band_col);
    int row = top + in_band - col * band_height;

    int rank = rank_in_cluster(params);
    work.row = (params.cluster_m > 1 ? 2 * row + rank : row) * TILE_M;
    work.col = (params.cluster_n > 1 ? 2 * col + rank : col) * consumer_warps() * WARP_COLS;
    return work;
}

// TMA takes several times as long for a line beyond the matrix as for one within it. So a tile that
// hangs over the edge is loaded from some rows earlier, and wgmma skips those:
//
//   the factor's rows:  ... | previous tile | this tile  |
//   what exists:        ... ------------------------|
//   the stage's lines:                 |shift|      |      wgmma reads on into what follows them
//
// This gives that shift, for a tile from row `first` of a factor with `rows` rows. It keeps the
// swizzle and the groups whole, and is at most `spare_lines` if the tile has any row that exists.
FUNCTION int shift_of(TmaFactor factor, int first, int rows, int spare_lines) {
    int overhang = max(first + factor.lines - rows, 0);
    int shift = min(overhang, first < rows ? min(first, spare_lines) : first);
    return shift & -(factor.is_k_major ? SWIZZLE_LINES : GROUP_LINES);
}

// Even the last stage is followed by store buffers, which have room for a line for each column.
FUNCTION int shift_of_a(const HopperGemmParams &params, Work work) {
    return shift_of(params.a, work.row, params.m, params.b.lines + consumer_warps() * WARP_COLS);
}

FUNCTION int shift_of_b(const HopperGemmParams &params, Work work) {
    return shift_of(params.b, work.col, params.n, consumer_warps() * WARP_COLS);
}

// Where in a stage wgmma finds the tile's first row, and a warpgroup's first column. A tile that is
// wholly outside C, as the second of a cluster may be, can read anything.
FUNCTION uint offset_of_a(const HopperGemmParams &params, Work work) {
    return work.row < params.m ? shift_of_a(params, work) * LINE_BYTES : 0;
}

FUNCTION uint offset_of_b(const HopperGemmParams &params, Work work, int warpgroup) {
    int shift = work.col < params.n ? shift_of_b(params, work) : 0;
    return A_BYTES + shift * LINE_BYTES + warpgroup * GROUP_BYTES;
}
