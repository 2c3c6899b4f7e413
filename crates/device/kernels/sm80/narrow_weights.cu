// The sums of weights of 8 bits or fewer times some vectors of 16 bits, as in decoding. The weights
// stream through registers, where a table widens them for the tensor cores.
//
// A block computes TILE_M by TILE_N sums, and its warps take parts of k in turn. The order along k
// does not matter to a sum, so the lanes exchange nothing: each loads a chunk of its rows and the
// same chunk of its columns, and gives a quarter of them to each of four mma instructions.
//
// The rows of both factors are contiguous along k, aligned, and whole chunks. A row has one zero
// point. Scales are powers of two, and so are the depths of their blocks, which are whole chunks.
// So the widened weights are exact.
#include "common/chunk.h"
#include "common/schedule.h"
#include "params/narrow_weights.h"
#include "ptx/mma.h"
#include "ptx/registers.h"

// A lane has every eighth row and column of the tile.
const int LANE_M = TILE_M / 8;
const int LANE_N = TILE_N / 8;
static_assert(TILE_K == WARPS * 4 * CHUNK, "four lanes of each warp share a row");
#define ALL_ROWS UNROLL for (int i = 0; i < LANE_M; i++)
#define BOTH_ROWS UNROLL for (int i = 0; i < 2; i++)
#define ALL_COLS UNROLL for (int j = 0; j < LANE_N; j++)
#define ALL_PAIRS UNROLL for (int pair = 0; pair < CHUNK / 2; pair++)

// The 16-bit value of each byte, or both values of a byte of fp4. Each lane has a copy in its own
// bank. After the mainloop, the warps' sums take its place.
SHARED(uint, table, 256 * 32);
// Padded against bank conflicts.
const int SUM_PITCH = TILE_M + 4;
static_assert(WARPS * TILE_N * SUM_PITCH <= 256 * 32, "the sums fit");

FUNCTION uint splat_pair(uint bits) { return bits * 0x10001u; }

// a * b + c, on pairs of 16-bit numbers.
FUNCTION uint fma_pairs(uint a, uint b, uint c) {
#ifdef BF16
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
#else
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
#endif
    return a;
}

// The bf16 that an E8M0 stands for.
FUNCTION uint scale_of(uint code) { return code == 255u ? 0x7fc0u : max(code << 7, 0x40u); }

// What a lane loads for one step.
struct Chunks {
    Words weights[LANE_M];
    uint scale_codes[LANE_M];
};

// Where a lane's rows start.
struct Rows {
    i64 weights[LANE_M];
    i64 scales[LANE_M];
};

// Past the end of k, it gives zeros with the least scale.
FUNCTION void load_chunks(Chunks &chunks, const NarrowWeightsParams &params, const Rows &rows,
                          uint depth, bool has_pairs) {
    ALL_ROWS {
        chunks.weights[i] = Words{0u, 0u, 0u, 0u};
        chunks.scale_codes[i] = 0u;
    }
    if (depth < params.k) {
        i64 offset = has_pairs ? depth / 2 : depth;
        ALL_ROWS chunks.weights[i] = load_chunk(rows.weights[i] + offset, has_pairs);
        if (params.scales.values.address != 0) {
            uint block = i64(depth) >> (__ffsll(params.scales.depth) - 1);
            offset = block * params.scales.values.col_stride;
            ALL_ROWS chunks.scale_codes[i] = load_u8(rows.scales[i] + offset);
        }
    }
}

// The entry for byte `at`, from the lane's copy of the table. One dp4a makes the whole address.
FUNCTION uint look_up(uint own_table, Words words, int at) {
    uint word = at < 4 ? words.x : at < 8 ? words.y : at < 12 ? words.z : words.w;
    uint address, value;
    asm("dp4a.u32.u32 %0, %1, %2, %3;"
        : "=r"(address) : "r"(word), "r"(128u << (8 * (at % 4))), "r"(own_table));
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(address));
    return value;
}

// `has_pairs` is a constant, since a choice between two loads would wait for them to arrive.
FUNCTION void multiply(const NarrowWeightsParams &params, bool has_pairs) {
    uint type = type_of(params.weights);
    int warp = THREAD / 32;
    int lane_line = THREAD % 32 / 4;

    i64 m = i64(params.m);
    i64 n = i64(params.n);
    // The tiles that read the same weights run together.
    uint tiles_n = (params.n + TILE_N - 1) / TILE_N;
    uint tiles_m = (params.m + TILE_M - 1) / TILE_M;
    i64 strip = quotient(BLOCK, i64(tiles_n));
    i64 problem = quotient(strip, i64(tiles_m));
    i64 first_row = (strip - problem * tiles_m) * TILE_M;
    i64 first_col = (BLOCK - strip * tiles_n) * TILE_N;

    // A row or a column that does not exist is replaced by the last. Its sums are never stored.
    Matrix weights = of_problem(params.weights, problem);
    Blocks scales = of_problem(params.scales, problem);
    Blocks zero_points = of_problem(params.zero_points, problem);
    Rows rows;
    uint minus_zero_points[LANE_M];
    ALL_ROWS {
        i64 row = min64(first_row + 8 * i + lane_line, m - 1);
        i64 line = params.first_line + row;
        rows.weights[i] = address_of(weights, row, i64(0));
        rows.scales[i] = 0;
        if (scales.values.address != 0) {
            rows.scales[i] = address_of(scales.values, quotient(line, scales.lines), i64(0));
        }
        minus_zero_points[i] = 0u;
        if (!has_pairs && zero_points.values.address != 0) {
            i64 address = address_of(zero_points.values, quotient(line, zero_points.lines), i64(0));
            float zero_point = float(decode_integer(type, load_u8(address)));
            minus_zero_points[i] = splat_pair(round_to_16_bits(-zero_point));
        }
    }
    i64 inputs[LANE_N];
    ALL_COLS {
        i64 col = min64(first_col + 8 * j + lane_line, n - 1);
        inputs[j] = params.inputs + problem * params.inputs_stride + col * params.inputs_pitch;
    }

    uint depth = (4 * warp + THREAD % 4) * CHUNK;
    Chunks next;
    load_chunks(next, params, rows, depth, has_pairs);

    uint value = round_to_16_bits(decode(type, uint(THREAD)));
    if (has_pairs) value |= round_to_16_bits(decode(type, uint(THREAD) >> 4)) << 16;
    UNROLL for (int part = 0; part < 8; part++) {
        *(Words *)&table[THREAD * 32 + (THREAD + part) % 8 * 4] = Words{value, value, value, value};
    }
    uint own_table = shared_address(&table[THREAD % 32]);
    barrier();

    float sums[LANE_M][LANE_N][2];
    ALL_ROWS ALL_COLS sums[i][j][0] = sums[i][j][1] = 0.0f;
    // All lanes of a warp take the same steps.
    ROLLED for (; depth - THREAD % 4 * CHUNK < params.k; depth += TILE_K) {
        Words halves[LANE_N][2];
        ALL_COLS halves[j][0] = halves[j][1] = Words{0u, 0u, 0u, 0u};
        if (depth < params.k) ALL_COLS UNROLL for (int half = 0; half < 2; half++) {
            halves[j][half] = load_words(inputs[j] + 2 * i64(depth) + 16 * half);
        }
        Chunks chunks = next;
        load_chunks(next, params, rows, depth + TILE_K, has_pairs);

        // An mma takes two of the lane's rows.
        UNROLL for (int top = 0; top < LANE_M; top += 2) {
            uint a[2][CHUNK / 2];
            if (has_pairs) {
                BOTH_ROWS ALL_PAIRS a[i][pair] = look_up(own_table, chunks.weights[top + i], pair);
            } else BOTH_ROWS ALL_PAIRS {
                uint low = look_up(own_table, chunks.weights[top + i], 2 * pair);
                uint high = look_up(own_table, chunks.weights[top + i], 2 * pair + 1);
                a[i][pair] = __byte_perm(low, high, 0x5410);
            }
            if (!has_pairs && zero_points.values.address != 0) BOTH_ROWS ALL_PAIRS {
                uint one = splat_pair(round_to_16_bits(1.0f));
                a[i][pair] = fma_pairs(a[i][pair], one, minus_zero_points[top + i]);
            }
#ifdef BF16
            if (scales.values.address != 0) BOTH_ROWS {
                uint scale = splat_pair(scale_of(chunks.scale_codes[top + i]));
                ALL_PAIRS a[i][pair] = fma_pairs(a[i][pair], scale, 0u);
            }
#endif
            UNROLL for (int pair = 0; pair < CHUNK / 2; pair += 2) ALL_COLS {
                Words half = halves[j][pair / 4];
                uint b[2] = {pair % 4 == 0 ? half.x : half.z, pair % 4 == 0 ? half.y : half.w};
                uint fragment[2][2] = {{a[0][pair], a[0][pair + 1]}, {a[1][pair], a[1][pair + 1]}};
                float *upper = sums[top][j], *lower = sums[top + 1][j];
                mma_narrow(upper[0], upper[1], lower[0], lower[1], fragment, b);
            }
        }
    }

    barrier();
    ALL_ROWS ALL_COLS UNROLL for (int at = 0; at < 2; at++) {
        int col = 8 * j + 2 * (THREAD % 4) + at;
        table[(warp * TILE_N + col) * SUM_PITCH + 8 * i + lane_line] = bits_of(sums[i][j][at]);
    }
    barrier();
    ROLLED for (int entry = THREAD; entry < TILE_M * TILE_N; entry += THREADS) {
        int row = entry % TILE_M, col = entry / TILE_M;
        float total = 0.0f;
        UNROLL for (int part = 0; part < WARPS; part++) {
            total += from_bits(table[(part * TILE_N + col) * SUM_PITCH + row]);
        }
        i64 index = (problem * n + first_col + col) * m + first_row + row;
        if (first_row + row < m && first_col + col < n) store_real(params.sums + 4 * index, total);
    }
}

KERNEL(NarrowWeightsParams) {
    if (bits_in(type_of(params.weights)) == 4) multiply(params, true);
    else multiply(params, false);
}
