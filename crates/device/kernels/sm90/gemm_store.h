// The epilogue of gemm on Hopper: C = alpha sums + beta C.
#pragma once
#include "common/epilogue.h"
#include "sm90/store.h"

// Stores the warp's tile, as far as it lies within C.
FUNCTION void store_warp_tile(const float sums[THREAD_SUMS], const HopperGemmParams &params,
                              const TensorMap &c_map, char *buffer, WarpTile tile) {
    Epilogue epilogue = params.epilogue;
    Matrix c = tile.part_of(params.c);
    int rows = min(params.m - tile.row, TILE_M);
    int cols = params.n - tile.col;
#ifdef TF32
    bool holds_f32 = true;
#else
    bool holds_f32 = has(c.flags, HOLDS_F32);
    if (params.stores_by_tma && !holds_f32) {
        PairsInC<uint> pairs(c, tile, rows, cols);
        auto term = [&](int at) { return apply_alpha(epilogue, sums[at]); };
        if (!reads_c(epilogue)) {
            return store_by_tma(params, c_map, buffer, tile, [&](int at) {
                return round_pair<IS_BF16>(term(at), term(at + 1));
            });
        }
        return store_by_tma(params, c_map, buffer, tile, [&](int at) {
            uint old = pairs.has(at) ? pairs[at] : 0;
            return round_pair<IS_BF16>(add_old(epilogue, term(at), from_16_bits(old)),
                                       add_old(epilogue, term(at + 1), from_16_bits(old >> 16)));
        });
    }
#endif
    // The planner gives an f32 C a tensor map only if it is not read.
    if (HAS_WIDE_BOXES && params.stores_by_tma) {
        return store_wide_by_tma(params, c_map, buffer, tile, [&](int at) {
            return apply_alpha(epilogue, sums[at]);
        });
    }
    if (holds_f32 && has_pairs<4>(c, rows)) {
        PairsInC<float2> pairs(c, tile, rows, cols);
        // The pairs whose old entries are in flight together.
        constexpr int BATCH = 4;
        UNROLL for (int first = 0; first < THREAD_SUMS; first += 2 * BATCH) {
            float2 old[BATCH];
            UNROLL for (int pair = 0; pair < BATCH; pair++) {
                int at = first + 2 * pair;
                old[pair] = reads_c(epilogue) && pairs.has(at) ? pairs[at] : float2{0, 0};
            }
            UNROLL for (int pair = 0; pair < BATCH; pair++) {
                int at = first + 2 * pair;
                float2 entries = {finish(epilogue, sums[at], old[pair].x, false),
                                  finish(epilogue, sums[at + 1], old[pair].y, false)};
                if (pairs.has(at)) pairs[at] = entries;
            }
        }
        return;
    }
    auto load_old = [&](bool exists, i64 address, int, int) {
        return exists && reads_c(epilogue) ? load_output(c.flags, address) : 0;
    };
    auto store = [&](bool exists, i64 address, float sum, float old) {
        float entry = finish(epilogue, sum, old, false);
        if (exists) store_output(c.flags, address, entry);
    };
    store_unaligned(sums, (float *)buffer, c, tile, rows, cols, load_old, store);
}
