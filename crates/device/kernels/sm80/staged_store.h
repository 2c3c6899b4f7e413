// The epilogue of f32 and c32 products for any C: unaligned, strided, or a triangle.
//
// A thread's sums come in runs of adjacent rows. Stored entry by entry from there, each instruction
// would fill a quarter of the sectors that it touches. So the tile passes through shared memory, a
// chunk of columns at a time and in C's own order, and adjacent threads store adjacent entries.
//
// Include it after sm80/pipeline.h, whose stages it reuses.
#pragma once
#include "common/epilogue.h"
#include "sm80/fragments_f32.h"

// A chunk has one run of columns from each thread.
constexpr int CHUNK_COLS = THREAD_GRID_COLS * RUN;
// The lines in shared memory are padded by one run, against bank conflicts.
constexpr int COL_PITCH = TILE_M + RUN;
constexpr int ROW_PITCH = CHUNK_COLS + RUN;
static_assert(TILE_M * ROW_PITCH <= STAGES * STAGE_ENTRIES);
static_assert(CHUNK_COLS * COL_PITCH <= STAGES * STAGE_ENTRIES);
static_assert(THREADS % TILE_M == 0 && THREADS % CHUNK_COLS == 0);

// Writes the first run of each thread's columns to shared memory.
FUNCTION void stage_chunk(T sums[THREAD_M][THREAD_N], bool is_row_major) {
    if (is_row_major) {
        UNROLL for (int i = 0; i < THREAD_M; i++) {
            Run run;
            UNROLL for (int j = 0; j < RUN; j++) run.entries[j] = sums[i][j];
            (Run &)tiles[row_of(i) * ROW_PITCH + col_of(0)] = run;
        }
    } else {
        UNROLL for (int j = 0; j < RUN; j++) {
            UNROLL for (int first = 0; first < THREAD_M; first += RUN) {
                Run run;
                UNROLL for (int i = 0; i < RUN; i++) run.entries[i] = sums[first + i][j];
                (Run &)tiles[col_of(j) * COL_PITCH + row_of(first)] = run;
            }
        }
    }
}

// Stores the staged chunk, of which `rows` by `cols` entries exist. `c` starts at the chunk, and
// C's diagonal crosses the chunk's first column in row `diagonal`.
//
// A thread keeps its position along the lines, and takes evenly spaced lines.
FUNCTION void store_chunk(Epilogue epilogue, Matrix c, int rows, int cols, int diagonal) {
    // The entries whose old values are in flight together.
    constexpr int BATCH = THREAD_M * RUN < 8 ? THREAD_M * RUN : 8;
    bool is_row_major = has(c.flags, ROW_MAJOR);
    int row = is_row_major ? uint(THREAD) / CHUNK_COLS : uint(THREAD) % TILE_M;
    int col = is_row_major ? uint(THREAD) % CHUNK_COLS : uint(THREAD) / TILE_M;
    if (row >= rows || col >= cols) return;
    int line = is_row_major ? row : col;
    int line_step = is_row_major ? THREADS / CHUNK_COLS : THREADS / TILE_M;
    int diagonal_line = is_row_major ? col + diagonal : row - diagonal;
    // The lines from `begin` to `end` are stored.
    int begin = has(c.flags, is_row_major ? LOWER : UPPER) ? diagonal_line : 0;
    int end = is_row_major ? rows : cols;
    if (has(c.flags, is_row_major ? UPPER : LOWER)) end = min(end, diagonal_line + 1);

    const T *staged = tiles + (is_row_major ? row * ROW_PITCH + col : col * COL_PITCH + row);
    int staged_step = line_step * (is_row_major ? ROW_PITCH : COL_PITCH);
    i64 address = address_of(c, row, col);
    i64 address_step = line_step * (is_row_major ? c.row_stride : c.col_stride);
    bool reads = reads_c(epilogue);
    ROLLED for (; line < end; line += BATCH * line_step) {
        auto is_stored = [&](int at) {
            return line + at * line_step >= begin && line + at * line_step < end;
        };
        T old[BATCH] = {};
        if (reads) UNROLL for (int at = 0; at < BATCH; at++) {
            if (is_stored(at)) old[at] = load_scalar(address + at * address_step);
        }
        UNROLL for (int at = 0; at < BATCH; at++) {
            bool is_real = has(c.flags, HERMITIAN) && line + at * line_step == diagonal_line;
            T entry = finish(epilogue, staged[at * staged_step], old[at], is_real);
            if (is_stored(at)) store_scalar(address + at * address_step, entry);
        }
        staged += BATCH * staged_step;
        address += BATCH * address_step;
    }
}

// Stores the tile at `row` and `col` of the m by n matrix C, within the triangle that its flags name.
FUNCTION void store_staged(T sums[THREAD_M][THREAD_N], Epilogue epilogue, Matrix c, i64 row, i64 m,
                           i64 col, i64 n) {
    int rows = int(min64(m - row, TILE_M));
    int cols = int(min64(n - col, TILE_N));
    // Clamped to fit an int.
    int diagonal = int(max64(min64(col - row, TILE_M), -TILE_N));
    c.address = address_of(c, row, col);
    ROLLED for (int first = 0; first < cols; first += CHUNK_COLS) {
        barrier();
        stage_chunk(sums, has(c.flags, ROW_MAJOR));
        barrier();
        store_chunk(epilogue, c, rows, min(cols - first, CHUNK_COLS), diagonal + first);
        c.address += CHUNK_COLS * c.col_stride;
        // Registers cannot be indexed by `first`, so the next chunk's sums move to the front.
        UNROLL for (int j = RUN; j < THREAD_N; j++) {
            UNROLL for (int i = 0; i < THREAD_M; i++) sums[i][j - RUN] = sums[i][j];
        }
    }
}
