// The epilogue of matmul on Hopper, on a warp's registers. common/finish.h has its formula.
//
// Each step is a pass over the registers, behind a branch that all lanes take alike. So a product
// pays only for the steps that it has.
#pragma once
#include "common/finish.h"
#include "params/hopper_matmul.h"
#include "sm90/store.h"

#define ALL_VALUES UNROLL for (int at = 0; at < THREAD_SUMS; at++)
#define ALL_PAIRS UNROLL for (int at = 0; at < THREAD_SUMS; at += 2)

// Asks for a tile's scales and bias, so that they are in L1 when its mainloop ends.
FUNCTION void prefetch_terms(const Finish &finish, int problem, int row, int col, int m, int n) {
    auto prefetch = [&](Vector terms, bool is_per_row) {
        int index = is_per_row ? min(row + THREAD, m - 1) : min(col + THREAD, n - 1);
        i64 address = of_problem(terms, problem).address + index * terms.stride;
        if (exists(terms)) asm volatile("prefetch.global.L1 [%0];" :: "l"(address));
    };
    prefetch(finish.bias, !has(finish.flags, HAS_COL_BIAS));
    if (has(finish.flags, HAS_BLOCK_SCALES)) return;
    prefetch(finish.row_scales, true);
    prefetch(finish.col_scales, false);
}

// Sets each value to `combine(value, term of its row, which of the lane's two columns)`. The lanes load the terms side
// by side, and pass them round.
template <class Combine>
FUNCTION void with_row_terms(float values[THREAD_SUMS], Vector terms, WarpTile tile, int m, Combine combine) {
    constexpr int LOADS = (TILE_M + 31) / 32;
    float own[LOADS];
    UNROLL for (int at = 0; at < LOADS; at++) {
        own[at] = term_at(terms, min(tile.row + 32 * at + int(tile.lane), m - 1));
    }
    UNROLL for (int strip = 0; strip < TILE_M / 8; strip++) {
        UNROLL for (int second = 0; second < 2; second++) {
            int at = 4 * strip + second;
            float term = __shfl_sync(ALL_LANES, own[strip / 4], tile.pair_row(at % 16) + second);
            values[at] = combine(values[at], term, 0);
            values[at + 2] = combine(values[at + 2], term, 1);
        }
    }
}

// Multiplies by alpha and the scales, and adds the bias.
FUNCTION void scale_and_shift(float values[THREAD_SUMS], const Finish &finish, WarpTile tile, int m, int n) {
    bool has_outer_scales = !has(finish.flags, HAS_BLOCK_SCALES);
    Vector row_scales = of_problem(finish.row_scales, tile.problem);
    Vector col_scales = of_problem(finish.col_scales, tile.problem);
    Vector bias = of_problem(finish.bias, tile.problem);
    bool has_col_bias = has(finish.flags, HAS_COL_BIAS);
    float factors[2], biases[2];
    UNROLL for (int half = 0; half < 2; half++) {
        int col = min(tile.col + tile.pair_col(2 * half), n - 1);
        factors[half] = from_bits(finish.alpha);
        if (has_outer_scales && exists(col_scales)) factors[half] *= term_at(col_scales, col);
        if (has_outer_scales && exists(row_scales) && row_scales.stride == 0) factors[half] *= term_at(row_scales, 0);
        biases[half] = has_col_bias ? term_at(bias, col) : 0;
    }
    if (has_outer_scales && exists(row_scales) && row_scales.stride != 0) {
        with_row_terms(values, row_scales, tile, m, [](float value, float scale, int) { return value * scale; });
    }
    if (exists(bias) && !has_col_bias) {
        with_row_terms(values, bias, tile, m, [&](float value, float bias, int half) {
            return fmaf(value, factors[half], bias);
        });
    } else {
        ALL_VALUES values[at] = fmaf(values[at], factors[at / 2 % 2], biases[at / 2 % 2]);
    }
}

// Calls `add(at, pair)` with each pair of C.
template <class Pair, class Add>
FUNCTION void with_pairs(PairsInC<Pair> pairs, Add add) {
    // The pairs that are in flight together.
    constexpr int BATCH = TILE_M > 16 ? 32 / sizeof(Pair) : 4;
    UNROLL for (int first = 0; first < THREAD_SUMS; first += 2 * BATCH) {
        Pair old[BATCH] = {};
        UNROLL for (int pair = 0; pair < BATCH; pair++) {
            if (pairs.has(first + 2 * pair)) old[pair] = pairs[first + 2 * pair];
        }
        UNROLL for (int pair = 0; pair < BATCH; pair++) add(first + 2 * pair, old[pair]);
    }
}

// Adds beta C, if C can be loaded in pairs, and says whether it could.
FUNCTION bool add_pairs_of_c(float values[THREAD_SUMS], const Finish &finish, Matrix c, WarpTile tile, int rows, int cols) {
    uint type = type_of(c);
    float beta = from_bits(finish.beta);
    if (bits_in(type) == 16 && has_pairs<2>(c, rows)) {
        bool is_bf16 = bias_of(type) == 127;
        with_pairs<uint>({c, tile, rows, cols}, [&](int at, uint pair) {
            values[at] += beta * (is_bf16 ? from_bits(pair << 16) : from_f16(pair));
            values[at + 1] += beta * (is_bf16 ? from_bits(pair & 0xffff0000) : from_f16(pair >> 16));
        });
        return true;
    }
    bool is_integer_c = is_integer(type);
    if (bits_in(type) != 32 || is_integer_c != is_exact(finish) || !has_pairs<4>(c, rows)) return false;
    auto plus = [&](float value, float old) {
        return is_integer_c ? from_bits(bits_of(value) + finish.beta * bits_of(old)) : fmaf(beta, old, value);
    };
    with_pairs<float2>({c, tile, rows, cols}, [&](int at, float2 pair) {
        values[at] = plus(values[at], pair.x);
        values[at + 1] = plus(values[at + 1], pair.y);
    });
    return true;
}

// Sets each value to `function(value)`. Code that runs only once is fetched at about four cycles an
// instruction, so for 64 to 128 rows this is a loop. Registers cannot be indexed, so each turn takes
// the first quarter of the values, and rotates them. In a larger tile those moves cost more than the
// loop saves.
template <class Function>
FUNCTION void map_values(float values[THREAD_SUMS], Function function) {
    constexpr int TURNS = THREAD_SUMS > 16 && THREAD_SUMS <= 64 ? 4 : 1;
    constexpr int TAKEN = THREAD_SUMS / TURNS;
    // `blockDim.y` is one. If ptxas knew the count, it would peel the first turn off.
    int turns = TURNS > 1 ? TURNS * blockDim.y : 1;
    __builtin_assume(turns > 0);
    ROLLED for (int turn = 0; turn < turns; turn++) {
        float results[TAKEN];
        UNROLL for (int at = 0; at < TAKEN; at++) results[at] = function(values[at]);
        UNROLL for (int at = TAKEN; at < THREAD_SUMS; at++) values[at - TAKEN] = values[at];
        UNROLL for (int at = 0; at < TAKEN; at++) values[THREAD_SUMS - TAKEN + at] = results[at];
    }
}

FUNCTION void activate_all(float values[THREAD_SUMS], const Finish &finish) {
    if (finish.activation == RELU) {
        ALL_VALUES values[at] = relu(values[at]);
    } else if (finish.activation == SILU) {
        map_values(values, [](float value) { return silu(value); });
    } else if (finish.activation != IDENTITY) {
        bool is_tanh_form = finish.activation == GELU_TANH;
        map_values(values, [=](float value) { return gelu(value, is_tanh_form); });
    }
    if (has(finish.flags, REQUANTIZES)) ALL_VALUES values[at] = requantize(finish, values[at]);
}

// Whether D has bytes that one instruction rounds to, and columns that start and end on 8 of them.
FUNCTION bool has_quick_bytes(Matrix d, int rows) {
    uint type = type_of(d);
    bool has_type = bits_in(type) == 8 && (is_integer(type) || kind_of(type) == ONE_NAN);
    return has_type && d.row_stride == 1 && ((d.address | d.col_stride | rows) & 7) == 0;
}

FUNCTION void store_as_bytes(const float values[THREAD_SUMS], Matrix d, WarpTile tile, int rows,
                             int cols) {
    uint kind = kind_of(type_of(d));
    uint pairs[THREAD_SUMS / 2];
    if (kind == SIGNED_INTEGER) {
        ALL_PAIRS pairs[at / 2] = round_pair_to_integers<true>(values[at], values[at + 1]);
    } else if (kind == UNSIGNED_INTEGER) {
        ALL_PAIRS pairs[at / 2] = round_pair_to_integers<false>(values[at], values[at + 1]);
    } else {
        ALL_PAIRS pairs[at / 2] = round_pair_to_e4m3(values[at], values[at + 1]);
    }
    store_bytes(d, tile, rows, cols, [&](int at) { return pairs[at / 2]; });
}

// Finishes the warp's tile and stores it, as far as it lies within D.
FUNCTION void store_warp_tile(const Sum sums[THREAD_SUMS], const HopperGemmParams &params, const Finish &finish,
                              const TensorMap &d_map, char *buffer, WarpTile tile) {
    float values[THREAD_SUMS];
    // Two branches that each set the values would need two sets of registers.
    bool keeps_integers = IS_INTEGER && is_exact(finish);
    ALL_VALUES values[at] = keeps_integers ? from_bits(finish.alpha * uint(sums[at])) : float(sums[at]);
    if (!keeps_integers) scale_and_shift(values, finish, tile, params.m, params.n);
    int rows = min(params.m - tile.row, TILE_M);
    int cols = params.n - tile.col;
    bool is_c_done = !reads_c(finish) || add_pairs_of_c(values, finish, tile.part_of(finish.c), tile, rows, cols);
    Matrix d = tile.part_of(finish.d);
    uint type = type_of(d);
    if (is_c_done) {
        activate_all(values, finish);
        if (HAS_WIDE_BOXES && params.stores_by_tma && bits_in(type) == 32) {
            return store_wide_by_tma(params, d_map, buffer, tile, [&](int at) { return values[at]; });
        } else if (params.stores_by_tma && bias_of(type) == 127) {
            return store_by_tma(params, d_map, buffer, tile, [&](int at) {
                return round_pair<true>(values[at], values[at + 1]);
            });
        } else if (params.stores_by_tma) {
            return store_by_tma(params, d_map, buffer, tile, [&](int at) {
                return round_pair<false>(values[at], values[at + 1]);
            });
        } else if (bits_in(type) == 32 && has_pairs<4>(d, rows)) {
            PairsInC<float2> pairs(d, tile, rows, cols);
            ALL_PAIRS if (pairs.has(at)) pairs[at] = {values[at], values[at + 1]};
            return;
        } else if (TILE_M >= 32 && has_quick_bytes(d, rows)) {
            return store_as_bytes(values, d, tile, rows, cols);
        }
    }
    // TMA may still be reading an earlier tile from the buffer.
    if (params.stores_by_tma && tile.lane == 0) tma_wait_for_store_sources();
    Matrix c = tile.part_of(finish.c);
    auto load_old = [&](bool exists, i64, int row, int col) {
        return exists && !is_c_done ? load_code(type_of(c), address_of(c, row, col)) : 0;
    };
    auto store = [&](bool exists, i64 address, float value, uint old) {
        if (exists) store_code(type, address, encode(type, is_c_done ? value : add_c_and_activate(finish, value, old)));
    };
    store_unaligned(values, (float *)buffer, d, tile, rows, cols, load_old, store);
}
