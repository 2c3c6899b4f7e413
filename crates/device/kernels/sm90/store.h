// How the results of sm90/gemm.cu get from a warp's registers into C. gemm_store.h and fused_store.h
// choose among these ways, and do the arithmetic.
//
// A consumer warp has TILE_M rows by 16 columns. In each strip of 8 by 16, lane l holds rows 2 (l %
// 4) and 2 (l % 4) + 1 of columns l / 4 and l / 4 + 8. Its two sums in one column are a "pair".
//
// Results go to the warp's buffer in shared memory, from which TMA stores whole cache lines while the
// warp goes on to its next tile. Pairs of 32 bits can also be stored directly, a sector at a time,
// which has less latency and about half the bandwidth.
#pragma once
#include "common/matrix.h"
#include "params/hopper_gemm.h"
#include "ptx/mma.h"
#include "ptx/tma.h"
#include "ptx/wgmma.h"

constexpr int WARP_COLS = 16;

// A warp's part of C, and a lane's place in it.
struct WarpTile {
    int problem, row, col;
    uint lane;

    // Where in the part the pair lies whose first sum is `sums[at]`.
    __device__ int pair_row(int at) const { return at / 4 * 8 + (lane & 3) * 2; }
    __device__ int pair_col(int at) const { return at / 2 % 2 * 8 + (lane >> 2); }

    // The problem's matrix, from where the part starts.
    __device__ Matrix part_of(Matrix c) const {
        c = of_problem(c, problem);
        c.address = address_of(c, row, col);
        return c;
    }
};

// Whether each column of a part with `rows` rows is whole, aligned pairs.
template <int ENTRY_BYTES>
FUNCTION bool has_pairs(Matrix c, int rows) {
    return c.row_stride == ENTRY_BYTES &&
           ((c.address | c.col_stride | ENTRY_BYTES * rows) & (2 * ENTRY_BYTES - 1)) == 0;
}

// A lane's pairs in a C whose columns are contiguous. A `Pair` is two entries.
template <class Pair>
struct PairsInC {
    static constexpr int ENTRY_BYTES = sizeof(Pair) / 2;
    // For each of its two columns: the address of its first pair, and the rows that C has from there.
    i64 starts[2];
    int rows_left[2];

    // `c` starts at the warp's part, and has `rows` and `cols` from there on.
    __device__ PairsInC(Matrix c, WarpTile tile, int rows, int cols) {
        UNROLL for (int half = 0; half < 2; half++) {
            int col = tile.pair_col(2 * half);
            starts[half] = c.address + col * c.col_stride + tile.pair_row(0) * ENTRY_BYTES;
            rows_left[half] = col < cols ? rows - tile.pair_row(0) : 0;
        }
    }

    __device__ bool has(int at) const { return at / 4 * 8 < rows_left[at / 2 % 2]; }
    __device__ Pair &operator[](int at) const {
        return global<Pair>(starts[at / 2 % 2] + at / 4 * 8 * ENTRY_BYTES);
    }
};

// For a C with any strides: 32 rows at a time pass through the buffer, and adjacent lanes store the
// entries that are closest in memory. Each entry has `old = load_old(exists, address, row, col)` called,
// and later `store(exists, address, sum, old)`.
template <class LoadOld, class Store>
FUNCTION void store_unaligned(const float sums[THREAD_SUMS], float *buffer, Matrix c, WarpTile tile,
                              int rows, int cols, LoadOld load_old, Store store) {
    // The rows of each column are permuted, so that neither order of reading has a bank conflict.
    auto slot = [](int row, int col) { return col * 32 + (row ^ (col % 4 * 8 + col / 4 * 2)); };
    bool is_row_major = has(c.flags, ROW_MAJOR);
    int row_step = is_row_major ? 2 : 0;
    int col_step = is_row_major ? 0 : 1;
    i64 step_bytes = row_step * c.row_stride + col_step * c.col_stride;
    ROLLED for (int first_row = 0; first_row < rows; first_row += 32) {
        // Otherwise every address below would be computed once, and kept in a register.
        tile.lane = reread_thread_index() % 32;
        __syncwarp();
        // Registers cannot be indexed by `first_row`, so every value of it has its own code.
        UNROLL for (int row = 0; row < TILE_M; row += 32) {
            if (row == first_row) UNROLL for (int at = row / 2; at < (row + 32) / 2; at += 2) {
                if (at >= THREAD_SUMS) break;
                float *pair = &buffer[slot(tile.pair_row(at) - row, tile.pair_col(at))];
                *(float2 *)pair = {sums[at], sums[at + 1]};
            }
        }
        __syncwarp();
        // A lane has 16 entries, and loads a few at a time.
        constexpr int BATCH = 4;
        ROLLED for (int first = 0; first < 16; first += BATCH) {
            int row = (is_row_major ? tile.lane / 16 : tile.lane) + first * row_step;
            int col = (is_row_major ? tile.lane % 16 : 0) + first * col_step;
            auto exists = [&](int j) {
                return first_row + row + j * row_step < rows && col + j * col_step < cols;
            };
            if (!exists(0)) break;
            decltype(load_old(false, 0, 0, 0)) old[BATCH];
            i64 address = address_of(c, first_row + row, col);
            UNROLL for (int j = 0; j < BATCH; j++) {
                old[j] = load_old(exists(j), address + j * step_bytes, first_row + row + j * row_step,
                                  col + j * col_step);
            }
            UNROLL for (int j = 0; j < BATCH; j++) {
                float sum = buffer[slot(row + j * row_step, col + j * col_step)];
                store(exists(j), address + j * step_bytes, sum, old[j]);
            }
        }
    }
}

// For a C of bytes, whose columns start and end on 8 bytes. `bytes_of(at)` gives a pair's two.
//
// The four lanes of a column exchange their pairs of four strips, so that each has one whole strip,
// and together they store a sector of 32 bytes.
template <class BytesOf>
FUNCTION void store_bytes(Matrix c, WarpTile tile, int rows, int cols, BytesOf bytes_of) {
    bool is_upper = tile.lane & 2;
    bool is_odd = tile.lane & 1;
    // Selectors of `__byte_perm`, for the low halves of two words and for their high halves.
    constexpr uint LOWS = 0x5410, HIGHS = 0x7632;
    UNROLL for (int first_row = 0; first_row + 32 <= TILE_M; first_row += 32) {
        UNROLL for (int half = 0; half < 2; half++) {
            int at = first_row / 2 + 2 * half;
            uint early = __byte_perm(bytes_of(at), bytes_of(at + 4), LOWS);
            uint late = __byte_perm(bytes_of(at + 8), bytes_of(at + 12), LOWS);
            // Two strips, from this lane and from the one that is two away.
            uint own = is_upper ? late : early;
            uint far = __shfl_xor_sync(ALL_LANES, is_upper ? early : late, 2);
            // One strip, from those two lanes and from their neighbours.
            uint kept = __byte_perm(own, far, is_odd ? HIGHS : LOWS);
            uint got = __shfl_xor_sync(ALL_LANES, __byte_perm(own, far, is_odd ? LOWS : HIGHS), 1);
            uint even = is_odd ? got : kept, odd = is_odd ? kept : got;
            uint2 strip = {__byte_perm(even, odd, is_upper ? HIGHS : LOWS),
                           __byte_perm(even, odd, is_upper ? LOWS : HIGHS)};
            int row = first_row + 8 * (tile.lane & 3);
            int col = tile.pair_col(at);
            if (row < rows && col < cols) global<uint2>(c.address + col * c.col_stride + row) = strip;
        }
    }
}

// The buffer is filled with boxes of BOX_ROWS by 16 entries, whose columns are swizzled lines. When
// it is full, the warp waits until TMA has read it. `fill(box, first_row)` writes one box.
template <int BOX_ROWS, int COLUMN_BYTES, class Fill>
FUNCTION void store_boxes(const HopperGemmParams &params, const TensorMap &c_map, char *buffer,
                          WarpTile tile, Fill fill) {
    // TMA may still be reading the previous tile from the buffer. Starting as full forces a wait
    // before the first write.
    int used_bytes = params.buffer_bytes;
    UNROLL for (int first_row = 0; first_row < TILE_M; first_row += BOX_ROWS) {
        if (used_bytes == params.buffer_bytes) {
            if (tile.lane == 0) tma_wait_for_store_sources();
            __syncwarp();
            used_bytes = 0;
        }
        uint box = shared_address(buffer) + used_bytes;
        fill(box, first_row);
        fence_shared_for_tma();
        __syncwarp();
        if (tile.lane == 0 && tile.row + first_row < params.m) {
            tma_store(c_map, tile.row + first_row, tile.col, tile.problem, box);
        }
        used_bytes += WARP_COLS * COLUMN_BYTES;
    }
}

// For a C of 16 bits. `bits_of_pair(at)` gives a pair.
template <class BitsOfPair>
FUNCTION void store_by_tma(const HopperGemmParams &params, const TensorMap &c_map, char *buffer,
                           WarpTile tile, BitsOfPair bits_of_pair) {
    constexpr int BOX_ROWS = TILE_M % 64 == 0 ? 64 : TILE_M % 32 == 0 ? 32 : 16;
    constexpr int COLUMN_BYTES = 2 * BOX_ROWS;
    store_boxes<BOX_ROWS, COLUMN_BYTES>(params, c_map, buffer, tile, [&](uint box, int first_row) {
        // The rows whose old entries are in flight together.
        constexpr int BATCH_ROWS = BOX_ROWS < 32 ? BOX_ROWS : 32;
        UNROLL for (int top = 0; top < BOX_ROWS; top += BATCH_ROWS) {
            uint rounded[BATCH_ROWS / 4];
            UNROLL for (int pair = 0; pair < BATCH_ROWS / 4; pair++) {
                int at = (first_row + top) / 2 + 2 * pair;
                rounded[pair] = bits_of_pair(at);
            }
            UNROLL for (int row = 0; row < BATCH_ROWS; row += 16) {
                int offset = tile.lane % 16 * COLUMN_BYTES + (top + row + tile.lane / 16 * 8) * 2;
                const uint *own = rounded + row / 4;
                stmatrix_x4(box + swizzled<COLUMN_BYTES>(offset), own[0], own[1], own[2], own[3]);
            }
        }
    });
}

// Whether a C of 32 bits may have a tensor map. Smaller tiles are quicker with their pairs.
constexpr bool HAS_WIDE_BOXES = TILE_M >= 128;

// For a C of 32 bits that has a tensor map. `entry(at)` gives the result of one sum.
template <class Entry>
FUNCTION void store_wide_by_tma(const HopperGemmParams &params, const TensorMap &c_map, char *buffer,
                                WarpTile tile, Entry entry) {
    constexpr int BOX_ROWS = 32;
    constexpr int COLUMN_BYTES = 4 * BOX_ROWS;
    store_boxes<BOX_ROWS, COLUMN_BYTES>(params, c_map, buffer, tile, [&](uint box, int first_row) {
        UNROLL for (int at = 0; at < BOX_ROWS / 2; at += 2) {
            int offset = tile.pair_col(at) * COLUMN_BYTES + tile.pair_row(at) * 4;
            int first = first_row / 2 + at;
            store_shared_pair(box + swizzled<COLUMN_BYTES>(offset), entry(first), entry(first + 1));
        }
    });
}
