// The kernel of a tiled product, C = alpha A Bᵀ + beta C, around a mainloop.
//
// A block computes one TILE_M by TILE_N tile of C. It reads all of its inputs before it stores, so
// trmm can overwrite B. STRUCTURED_GEMM is the variant for symm and trmm, whose A is symmetric or
// triangular.
//
// Include it after a mainloop (portable/gemm_mainloop.h or sm80/pipeline.h), which defines
// `accumulate` and `recall_origin`.
#pragma once
#include "common/tile_order.h"
#include "common/tile_store.h"
#include "params/gemm.h"

KERNEL(GemmParams) {
    TileOrigin tile = origin_of_tile(BLOCK, params.tiles_m, params.tiles_n);
    if (is_tile_outside(params.c.flags, tile.row, tile.col)) return;

    T sums[THREAD_M][THREAD_N];
    UNROLL for (int i = 0; i < THREAD_M; i++) {
        UNROLL for (int j = 0; j < THREAD_N; j++) sums[i][j] = ZERO;
    }
#ifdef STRUCTURED_GEMM
    // The block's rows of A fall into three ranges of k: left of the diagonal block, the diagonal
    // block, and right of it. One of the outer ranges is stored. The other is the mirror image of
    // stored entries, or zeros. Only the diagonal block needs a test for each entry.
    ROLLED for (int range = 0; range < 3; range++) {
        tile = recall_origin(tile, params.first_block, params.tiles_m, params.tiles_n);
        Matrix a = of_problem(params.a, tile.problem);
        Matrix b = of_problem(params.b, tile.problem);
        i64 k_begin = range == 0 ? i64(0) : min64(tile.row + (range - 1) * TILE_M, params.k);
        i64 k_end = range == 2 ? params.k : min64(tile.row + range * TILE_M, params.k);
        bool is_mirrored = range == (has(params.a.flags, LOWER) ? 2 : 0);
        if (k_begin == k_end || (is_mirrored && has(params.a.flags, TRIANGULAR))) continue;
        if (is_mirrored) a = transposed(a);
        if (is_mirrored && has(params.a.flags, HERMITIAN)) a.flags ^= CONJUGATED;
        uint structure = range == 1 ? params.a.flags : 0u;
        accumulate(sums, a, structure, b, tile.row, params.m, tile.col, params.n, k_begin, k_end);
    }
    tile = recall_origin(tile, params.first_block, params.tiles_m, params.tiles_n);
#else
    Matrix a = of_problem(params.a, tile.problem);
    Matrix b = of_problem(params.b, tile.problem);
    i64 k_begin = tile.problem * params.k_per_split;
    i64 k_end =
        params.k_per_split == i64(0) ? params.k : min64(k_begin + params.k_per_split, params.k);
    accumulate(sums, a, 0u, b, tile.row, params.m, tile.col, params.n, k_begin, k_end);
#endif
    store_tile(sums, params.epilogue, of_problem(params.c, tile.problem), params.c.flags, tile.row,
               params.m, tile.col, params.n);
}
