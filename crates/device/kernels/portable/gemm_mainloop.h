// The mainloop of the portable product, with ordinary multiply-adds.
//
// Shared memory is double-buffered. While the block multiplies one stage, each thread loads its
// share of the next k-tile into registers, and then stores it to the other stage. A stage holds
// both tiles with k outermost, whatever their order in memory:
//
//   stage:  | A, k = 0: TILE_M entries, padding | A, k = 1 | ... | B, k = 0: TILE_N, padding | ...
#pragma once
#include "common/matrix.h"
#include "common/simt_layout.h"

// The padding spreads the stores of a row-major factor over all banks.
const int PAD = SCALAR_BYTES == 16 ? 2 : 4;
const int A_PITCH = TILE_M + PAD;
const int B_PITCH = TILE_N + PAD;
const int B_START = TILE_K * A_PITCH;
const int STAGE_ENTRIES = TILE_K * (A_PITCH + B_PITCH);
SHARED(T, tiles, 2 * STAGE_ENTRIES);

// The entries of a tile that each thread loads.
const int A_LOADS = TILE_M * TILE_K / THREADS;
const int B_LOADS = TILE_N * TILE_K / THREADS;
#define ALL_A_LOADS UNROLL for (int at = 0; at < A_LOADS; at++)
#define ALL_B_LOADS UNROLL for (int at = 0; at < B_LOADS; at++)

// A thread's share of a factor's tiles: evenly spaced entries, from (row, k) of the tile on.
struct TileIterator {
    // In bytes: the first entry, the step to the next, and the step to the next k-tile.
    i64 address, entry_step, tile_step;
    int row, k, row_step, k_step;
    // Enough entries to cover those in rows that exist.
    int entries;
};

// Adjacent threads take entries that are adjacent in memory.
FUNCTION TileIterator iterate(Matrix a, int tile_rows, i64 first_row, i64 rows, i64 k_begin) {
    TileIterator it;
    bool is_row_major = has(a.flags, ROW_MAJOR);
    it.row = is_row_major ? THREAD / 4 % 4 + THREAD / (4 * TILE_K) * 4 : THREAD % tile_rows;
    it.k = is_row_major ? THREAD % 4 + THREAD / 16 % (TILE_K / 4) * 4 : THREAD / tile_rows;
    it.row_step = is_row_major ? THREADS / TILE_K : 0;
    it.k_step = is_row_major ? 0 : THREADS / tile_rows;
    int rows_left = int(min64(rows - first_row, i64(tile_rows))) - it.row;
    int entries = is_row_major ? (rows_left + THREADS / TILE_K - 1) / (THREADS / TILE_K) : TILE_K;
    it.entries = rows_left > 0 ? entries : 0;
    it.address = address_of(a, first_row + it.row, k_begin + it.k);
    it.entry_step = it.row_step * a.row_stride + it.k_step * a.col_stride;
    it.tile_step = TILE_K * a.col_stride;
    return it;
}

// How many of a thread's entries exist in a tile that has only `k_count` values of k.
FUNCTION int entries_in_partial_tile(TileIterator it, int k_count) {
    int k_left = k_count - it.k;
    if (k_left <= 0 || it.entries == 0) return 0;
    return it.k_step == 0 ? it.entries : (k_left - 1) / it.k_step + 1;
}

FUNCTION void multiply_stage(INOUT T sums[THREAD_M][THREAD_N], int stage) {
    UNROLL for (int k = 0; k < TILE_K; k++) {
        T a[THREAD_M], b[THREAD_N];
        UNROLL for (int i = 0; i < THREAD_M; i++) a[i] = tiles[stage + k * A_PITCH + row_of(i)];
        UNROLL for (int j = 0; j < THREAD_N; j++) {
            b[j] = tiles[stage + B_START + k * B_PITCH + col_of(j)];
        }
        UNROLL for (int j = 0; j < THREAD_N; j++) {
            UNROLL for (int i = 0; i < THREAD_M; i++) {
                sums[i][j] = add_product(sums[i][j], a[i], b[j]);
            }
        }
    }
}

// Loads the first `count` of a thread's entries of A's tile at `row` and `k`. The others are zeros.
FUNCTION void load_a(INOUT T entries[A_LOADS], TileIterator it, int count, Matrix a, uint structure,
                     i64 row, i64 k) {
    ALL_A_LOADS entries[at] = at < count && structure == 0u ? load(it.address + at * it.entry_step) : ZERO;
#ifdef STRUCTURED_GEMM
    if (structure != 0u) ALL_A_LOADS if (at < count) {
        i64 i = row + it.row + at * it.row_step;
        entries[at] = load_structured(a, structure, i, k + it.k + at * it.k_step);
    }
#endif
}

FUNCTION void load_b(INOUT T entries[B_LOADS], TileIterator it, int count) {
    ALL_B_LOADS entries[at] = at < count ? load(it.address + at * it.entry_step) : ZERO;
}

// Adds the products from `k_begin` to `k_end` to the tile at `row` and `col` of an m by n result.
// `structure` is zero, or A's flags if the diagonal of a symmetric or triangular A is in range.
FUNCTION void accumulate(INOUT T sums[THREAD_M][THREAD_N], Matrix a, uint structure, Matrix b,
                         i64 row, i64 m, i64 col, i64 n, i64 k_begin, i64 k_end) {
    if (k_begin >= k_end) return;
    TileIterator from_a = iterate(a, TILE_M, row, m, k_begin);
    TileIterator from_b = iterate(b, TILE_N, col, n, k_begin);
    int a_slot = from_a.k * A_PITCH + from_a.row;
    int b_slot = from_b.k * B_PITCH + from_b.row + B_START;
    int a_slot_step = from_a.k_step * A_PITCH + from_a.row_step;
    int b_slot_step = from_b.k_step * B_PITCH + from_b.row_step;
    bool is_interior = structure == 0u && row + TILE_M <= m && col + TILE_N <= n;

    // The first tile is the one that may be partial, so that the loop need not test for it.
    int first_count = int((k_end - k_begin - 1) & (TILE_K - 1)) + 1;
    T next_a[A_LOADS], next_b[B_LOADS];
    load_a(next_a, from_a, entries_in_partial_tile(from_a, first_count), a, structure, row, k_begin);
    load_b(next_b, from_b, entries_in_partial_tile(from_b, first_count));
    from_a.address += first_count * a.col_stride;
    from_b.address += first_count * b.col_stride;
    // An index, not an offset: the compiler then sees that a stage is aligned, and vectorises
    // loads.
    int stage_index = 0;
    ROLLED for (i64 k_left = k_end - k_begin - first_count; k_left >= 0; k_left -= TILE_K) {
        int stage = stage_index * STAGE_ENTRIES;
        ALL_A_LOADS tiles[stage + a_slot + at * a_slot_step] = as_viewed(a, next_a[at]);
        ALL_B_LOADS tiles[stage + b_slot + at * b_slot_step] = as_viewed(b, next_b[at]);
        barrier();
        if (k_left > 0 && is_interior) {
            ALL_A_LOADS next_a[at] = load(from_a.address + at * from_a.entry_step);
            ALL_B_LOADS next_b[at] = load(from_b.address + at * from_b.entry_step);
        } else if (k_left > 0) {
            load_a(next_a, from_a, from_a.entries, a, structure, row, k_end - k_left);
            load_b(next_b, from_b, from_b.entries);
        }
        from_a.address += from_a.tile_step;
        from_b.address += from_b.tile_step;
        multiply_stage(sums, stage);
        stage_index ^= 1;
    }
#ifdef STRUCTURED_GEMM
    // The next range of k starts in the first stage again.
    barrier();
#endif
}

// The portable subset has no prefetch.
FUNCTION void prefetch_tile(Matrix c, i64 row, i64 m, i64 col, i64 n) {}
