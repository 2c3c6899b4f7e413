// How the sums of sm90/gemm.cu get through the epilogue and into C.
//
// A consumer warp has TILE_M rows by 16 columns. In each strip of 8 by 16, lane l holds rows 2 (l %
// 4) and 2 (l % 4) + 1 of columns l / 4 and l / 4 + 8. Its two sums in one column are a "pair".
//
// 16-bit results pass through a buffer in shared memory, from which each lane stores 16 contiguous
// bytes. Pairs of f32 are wide enough to store directly.
#pragma once
#include "common/epilogue.h"
#include "ptx/mma.h"
#include "ptx/registers.h"
#include "ptx/wgmma.h"

constexpr int WARP_COLS = 16;
constexpr int THREAD_SUMS = TILE_M / 2;
// A warp's buffer has 256 bytes of each column, padded against bank conflicts.
constexpr int STORE_BUFFER_PITCH = 256 + 16;
constexpr int STORE_BUFFER_BYTES = WARP_COLS * STORE_BUFFER_PITCH;

// Where in the warp's tile the pair lies whose first sum is `sums[at]`.
FUNCTION int pair_row(int at) { return at / 4 * 8 + lane_id() % 4 * 2; }
FUNCTION int pair_col(int at) { return at / 2 % 2 * 8 + lane_id() / 4; }

// That pair in a C whose columns are contiguous. A `Pair` is two entries.
template <class Pair>
FUNCTION Pair &pair_in_c(Matrix c, int at) {
    constexpr int ENTRY_BYTES = sizeof(Pair) / 2;
    return global<Pair>(c.address + pair_col(at) * c.col_stride + pair_row(at) * ENTRY_BYTES);
}

// For a C with any strides: 32 rows at a time pass through the buffer, and each lane stores a row.
FUNCTION void store_unaligned(float sums[THREAD_SUMS], Epilogue epilogue, char *buffer, Matrix c,
                              int rows, int cols) {
    ROLLED for (int first_row = 0; first_row < rows; first_row += 32) {
        __syncwarp();
        // Registers cannot be indexed by `first_row`, so every value of it has its own code.
        UNROLL for (int row = 0; row < TILE_M; row += 32) {
            if (row == first_row) UNROLL for (int at = row / 2; at < (row + 32) / 2; at += 2) {
                char *column = buffer + pair_col(at) * STORE_BUFFER_PITCH;
                *(float2 *)(column + (pair_row(at) - row) * 4) = {sums[at], sums[at + 1]};
            }
        }
        __syncwarp();
        int row = first_row + lane_id();
        ROLLED for (int col = 0; col < min(cols, WARP_COLS) && row < rows; col += 8) {
            float old[8];
            i64 address = address_of(c, row, col);
            UNROLL for (int j = 0; j < 8; j++) {
                bool reads = col + j < cols && reads_c(epilogue);
                old[j] = reads ? load_output(c.flags, address + j * c.col_stride) : 0;
            }
            UNROLL for (int j = 0; j < 8; j++) {
                float term = ((float *)(buffer + (col + j) * STORE_BUFFER_PITCH))[lane_id()];
                float entry = add_old(epilogue, term, old[j]);
                if (col + j < cols) store_output(c.flags, address + j * c.col_stride, entry);
            }
        }
    }
}

FUNCTION void store_aligned_f32(float sums[THREAD_SUMS], Epilogue epilogue, Matrix c, int rows,
                                int cols) {
    if (reads_c(epilogue)) UNROLL for (int at = 0; at < THREAD_SUMS; at += 2) {
        bool exists = pair_row(at) < rows && pair_col(at) < cols;
        float2 old = exists ? pair_in_c<float2>(c, at) : float2{0, 0};
        sums[at] = add_old(epilogue, sums[at], old.x);
        sums[at + 1] = add_old(epilogue, sums[at + 1], old.y);
    }
    UNROLL for (int at = 0; at < THREAD_SUMS; at += 2) {
        if (pair_row(at) < rows && pair_col(at) < cols) {
            pair_in_c<float2>(c, at) = {sums[at], sums[at + 1]};
        }
    }
}

FUNCTION void store_aligned_16_bit(float sums[THREAD_SUMS], Epilogue epilogue, char *buffer,
                                   Matrix c, int rows, int cols) {
    if (reads_c(epilogue)) UNROLL for (int at = 0; at < THREAD_SUMS; at += 2) {
        uint old = pair_row(at) < rows && pair_col(at) < cols ? pair_in_c<uint>(c, at) : 0;
        sums[at] = add_old(epilogue, sums[at], from_16_bits(old));
        sums[at + 1] = add_old(epilogue, sums[at + 1], from_16_bits(old >> 16));
    }
    constexpr int BUFFER_ROWS = 128;
    UNROLL for (int first_row = 0; first_row < TILE_M; first_row += BUFFER_ROWS) {
        __syncwarp();
        uint column = shared_address(buffer) + lane_id() % 16 * STORE_BUFFER_PITCH;
        UNROLL for (int row = 0; row < BUFFER_ROWS; row += 16) {
            const float *own = sums + (first_row + row) / 2;
            stmatrix_x4(column + (row + lane_id() / 16 * 8) * 2, round_pair(own[0], own[1]),
                        round_pair(own[2], own[3]), round_pair(own[4], own[5]),
                        round_pair(own[6], own[7]));
        }
        __syncwarp();
        // Each half of the warp stores every other column, with 8 rows to a lane.
        int row = first_row + lane_id() % 16 * 8;
        int first_col = lane_id() / 16;
        i64 address = address_of(c, row, first_col);
        uint4 vectors[8];
        UNROLL for (int j = 0; j < 8; j++) {
            char *source = buffer + (first_col + 2 * j) * STORE_BUFFER_PITCH;
            vectors[j] = ((uint4 *)source)[lane_id() % 16];
        }
        UNROLL for (int j = 0; j < 8; j++) {
            if (row < rows && first_col + 2 * j < cols) {
                global<uint4>(address + 2 * j * c.col_stride) = vectors[j];
            }
        }
    }
}

// Stores the warp's tile, which starts at `c`, as far as C has `rows` and `cols` from there on.
FUNCTION void store_warp_tile(float sums[THREAD_SUMS], Epilogue epilogue, char *buffer, Matrix c,
                              int rows, int cols) {
    UNROLL for (int at = 0; at < THREAD_SUMS; at++) sums[at] = apply_alpha(epilogue, sums[at]);
    bool holds_f32 = has(c.flags, HOLDS_F32);
    bool is_contiguous = c.row_stride == (holds_f32 ? 4 : 2);
    // Each column must start and end on 16 bytes, so that no vector store crosses the last row.
    if (!is_contiguous || ((c.address | c.col_stride | rows * c.row_stride) & 15) != 0) {
        store_unaligned(sums, epilogue, buffer, c, rows, cols);
    } else if (holds_f32) {
        store_aligned_f32(sums, epilogue, c, rows, cols);
    } else {
        store_aligned_16_bit(sums, epilogue, buffer, c, rows, cols);
    }
}
