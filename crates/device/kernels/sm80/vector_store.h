// The quick epilogue of f32 and c32 products: a thread's adjacent entries move 16 bytes at a time.
#pragma once
#include "common/epilogue.h"
#include "sm80/fragments_f32.h"

#define HAS_VECTOR_STORE

// A line is a column of the tile, or with IS_ROW_MAJOR a row. `c` starts at the tile.
template <bool IS_ROW_MAJOR>
FUNCTION void store_lines(T sums[THREAD_M][THREAD_N], Epilogue epilogue, Matrix c, int rows,
                          int cols) {
    constexpr int LINES = IS_ROW_MAJOR ? THREAD_M : THREAD_N;
    constexpr int RUNS = (IS_ROW_MAJOR ? THREAD_N : THREAD_M) / RUN;
    // The runs whose old entries are in flight together.
    constexpr int BATCH = LINES * RUNS < 4 ? LINES * RUNS : 4;
    i64 line_stride = IS_ROW_MAJOR ? c.row_stride : c.col_stride;
    auto i_of = [](int run) { return IS_ROW_MAJOR ? run / RUNS : run % RUNS * RUN; };
    auto j_of = [](int run) { return IS_ROW_MAJOR ? run % RUNS * RUN : run / RUNS; };
    auto exists = [&](int run) { return row_of(i_of(run)) < rows && col_of(j_of(run)) < cols; };
    i64 start = address_of(c, row_of(0), col_of(0));
    auto in_c = [&](int run) -> Run & {
        int down = row_of(i_of(run)) - row_of(0);
        int across = col_of(j_of(run)) - col_of(0);
        return global<Run>(start + (IS_ROW_MAJOR ? down : across) * line_stride +
                           (IS_ROW_MAJOR ? across : down) * SCALAR_BYTES);
    };
    bool reads = reads_c(epilogue);
    UNROLL for (int first = 0; first < LINES * RUNS; first += BATCH) {
        Run runs[BATCH] = {};
        UNROLL for (int at = 0; at < BATCH; at++) {
            if (reads && exists(first + at)) runs[at] = in_c(first + at);
        }
        UNROLL for (int at = 0; at < BATCH; at++) {
            UNROLL for (int own = 0; own < RUN; own++) {
                int i = i_of(first + at) + (IS_ROW_MAJOR ? 0 : own);
                int j = j_of(first + at) + (IS_ROW_MAJOR ? own : 0);
                runs[at].entries[own] = finish(epilogue, sums[i][j], runs[at].entries[own], false);
            }
            if (exists(first + at)) in_c(first + at) = runs[at];
        }
    }
}

// Stores the tile at `row` and `col` of the m by n matrix C. It returns false, and does nothing, if
// the tile's lines do not start and end on 16 bytes, or if C is a triangle whose diagonal meets it.
FUNCTION bool store_in_vectors(T sums[THREAD_M][THREAD_N], Epilogue epilogue, Matrix c, i64 row,
                               i64 m, i64 col, i64 n) {
    if (has(c.flags, LOWER | UPPER) && row < col + TILE_N && col < row + TILE_M) return false;
    int rows = int(min64(m - row, TILE_M));
    int cols = int(min64(n - col, TILE_N));
    c.address = address_of(c, row, col);
    auto is_aligned = [&](i64 entry_stride, i64 line_stride, int length) {
        return entry_stride == SCALAR_BYTES && ((c.address | line_stride) & 15) == 0 &&
               length % RUN == 0;
    };
    if (is_aligned(c.row_stride, c.col_stride, rows)) {
        store_lines<false>(sums, epilogue, c, rows, cols);
    } else if (is_aligned(c.col_stride, c.row_stride, cols)) {
        store_lines<true>(sums, epilogue, c, rows, cols);
    } else {
        return false;
    }
    return true;
}
