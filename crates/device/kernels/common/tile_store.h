// Runs the epilogue on a tile's accumulators, and stores them to a C with any strides.
//
// Include it after an accumulator layout (simt_layout.h or sm80/tensor_layout.h), which defines
// THREAD_M, THREAD_N, row_of and col_of.
#pragma once
#include "common/epilogue.h"

// The columns whose old entries a thread loads at once. More hide more latency, but take more
// registers. The portable kernels take one, which keeps their code short.
const bool HAS_SPARE_REGISTERS = THREAD_M * THREAD_N * SCALAR_BYTES <= 256 && THREAD_N >= 4;
const int STORE_COLS = IS_PORTABLE ? 1 : HAS_SPARE_REGISTERS ? 4 : 2;

// Stores the tile at `row` and `col` of the m by n matrix C, within the triangle that `c_flags`
// names. They are passed apart from `c` so that a caller can make them a constant.
FUNCTION void store_tile(INOUT T sums[THREAD_M][THREAD_N], Epilogue epilogue, Matrix c,
                         uint c_flags, i64 row, i64 m, i64 col, i64 n) {
    int rows = int(min64(m - row, i64(TILE_M)));
    int cols = int(min64(n - col, i64(TILE_N)));
    // The tile's row in which C's diagonal crosses its first column, clamped to fit an int.
    int diagonal_offset = int(max64(min64(col - row, i64(TILE_M)), i64(-TILE_N)));
    bool reads = reads_c(epilogue);
    c.address = address_of(c, row + row_of(0), col + col_of(0));
    ROLLED for (int first = 0; first < THREAD_N; first += STORE_COLS) {
        // Of each column, the rows from `top` to `bottom` are stored.
        int top[STORE_COLS], bottom[STORE_COLS], diagonal[STORE_COLS];
        i64 start[STORE_COLS];
        UNROLL for (int j = 0; j < STORE_COLS; j++) {
            diagonal[j] = col_of(first + j) + diagonal_offset;
            top[j] = has(c_flags, LOWER) ? diagonal[j] : 0;
            bottom[j] = has(c_flags, UPPER) && diagonal[j] < rows ? diagonal[j] + 1 : rows;
            if (col_of(first + j) >= cols) bottom[j] = 0;
            start[j] = address_of(c, i64(0), i64(col_of(first + j) - col_of(0)));
        }
        T old[THREAD_M][STORE_COLS];
        UNROLL for (int j = 0; j < STORE_COLS; j++) {
            UNROLL for (int i = 0; i < THREAD_M; i++) old[i][j] = ZERO;
        }
        if (reads) UNROLL for (int j = 0; j < STORE_COLS; j++) {
            UNROLL for (int i = 0; i < THREAD_M; i++) {
                bool is_stored = row_of(i) >= top[j] && row_of(i) < bottom[j];
                i64 address = start[j] + (row_of(i) - row_of(0)) * c.row_stride;
                old[i][j] = is_stored ? load_output(c_flags, address) : ZERO;
            }
        }
        UNROLL for (int j = 0; j < STORE_COLS; j++) {
            UNROLL for (int i = 0; i < THREAD_M; i++) {
                bool is_real = has(c_flags, HERMITIAN) && row_of(i) == diagonal[j];
                T entry = finish(epilogue, sums[i][j], old[i][j], is_real);
                if (row_of(i) >= top[j] && row_of(i) < bottom[j]) {
                    store_output(c_flags, start[j] + (row_of(i) - row_of(0)) * c.row_stride, entry);
                }
            }
        }
        // Registers cannot be indexed by `first`. Shifting the next columns into the first places
        // lets this loop stay rolled.
        UNROLL for (int j = STORE_COLS; j < THREAD_N; j++) {
            UNROLL for (int i = 0; i < THREAD_M; i++) sums[i][j - STORE_COLS] = sums[i][j];
        }
    }
}
