// The mainloop of the products from sm_80 on: a multistage cp.async pipeline.
//
// Shared memory is a ring of STAGES stages, each with one k-tile of A and of B. While one stage is
// multiplied, the copies to the others are in flight. A stage takes STEPS steps, whose fragments
// are double-buffered in registers:
//
//   step 0       load fragments 1   start half of the copies to the free stage   multiply 0
//   step 1       load fragments 2   start the other half                         multiply 1
//   ...
//   last step    wait for the next stage, and load its fragments 0               multiply the last
//
// The loop has no branch, so that copies issue among the multiplications. A separate phase of
// copying would idle the tensor cores.
//
// Include it after defining `Fragments`, the operands of one step in registers, which has:
//
//   STEP_K              the values of k in a step
//   KEEPS_ORDER         whether it can read a tile in either order; if not, tiles are column-major
//   COL_MAJOR_PAD       the entries that pad a column, and those that pad a row, so that loading
//   ROW_MAJOR_PAD         fragments has no bank conflict
//   HAS_LOOP_PER_ORDER  whether it pays to compile the loop for each pair of the factors' orders
//   CONJUGATES          whether `multiply` conjugates; if not, tiles are conjugated as they arrive
//   load(a, b, k), multiply(sums, conjugates_a, conjugates_b)
#pragma once
#include "sm80/tile_loader.h"

constexpr int B_START = TILE_ENTRIES<TILE_M>;
constexpr int STAGE_ENTRIES = B_START + TILE_ENTRIES<TILE_N>;
constexpr int STEPS = TILE_K / Fragments::STEP_K;
// The steps that each start a slice of a stage's copies.
constexpr int COPYING_STEPS = STEPS > 2 ? 2 : 1;
static_assert(STEPS % 2 == 0 && STAGES > 2 && STAGES * STAGE_ENTRIES * INPUT_BYTES <= SHARED_BYTES);

extern __shared__ __attribute__((aligned(16))) Input tiles[];

// A loop whose index is a compile-time constant: calls `body(Constant<i>())` from FIRST to END.
template <int NUMBER> struct Constant { static constexpr int VALUE = NUMBER; };
template <int FIRST, int END, class Body>
FUNCTION void static_for(Body body) {
    if constexpr (FIRST < END) {
        body(Constant<FIRST>());
        static_for<FIRST + 1, END>(body);
    }
}

// The range of k of one run of the pipeline.
struct TileRange {
    i64 k_begin, whole_tiles;
    // 1 if stage 0 is already being filled with a partial tile, and otherwise 0.
    int partial_tiles;
};

// Conjugates the tiles of a stage that has arrived, if their factors and the fragments need that.
FUNCTION void conjugate_stage(int stage, Matrix a, Matrix b) {
#ifdef COMPLEX
    if (Fragments::CONJUGATES || !has(a.flags | b.flags, CONJUGATED)) return;
    int begin = has(a.flags, CONJUGATED) ? 0 : B_START;
    int end = has(b.flags, CONJUGATED) ? STAGE_ENTRIES : B_START;
    ROLLED for (int at = begin + THREAD; at < end; at += THREADS) {
        tiles[stage + at].y = negate_if(true, tiles[stage + at].y);
    }
    barrier();
#endif
}

// Makes the warp wait for its f64 tensor-core instructions, by adding zero to their results.
//
// From 12.8 on, ptxas may give the first of those in a loop no wait for the last of the pass before.
// In a tile with few sums the two are only some cycles apart. That was found in the loops for
// unaligned factors.
FUNCTION void wait_for_few_sums(T sums[THREAD_M][THREAD_N]) {
#ifdef F64
    if (THREAD_M * THREAD_N > 8) return;
    UNROLL for (int i = 0; i < THREAD_M; i++) {
        UNROLL for (int j = 0; j < THREAD_N; j += 2) sums[i][j] += 0.0;
    }
#endif
}

// Runs the pipeline, with copies of A_BYTES and B_BYTES at a time.
template <int A_BYTES, int B_BYTES>
FUNCTION void run_pipeline(T sums[THREAD_M][THREAD_N], const Panel<TILE_M> &a, uint structure,
                           const Panel<TILE_N> &b, TileRange range) {
    TileLoader<TILE_M, A_BYTES> a_loader{a, structure, range.k_begin};
    TileLoader<TILE_N, B_BYTES> b_loader{b, 0u, range.k_begin};
    // Stages are named by their first entry in `tiles`.
    auto copy_slice = [&](auto slice, int stage, bool has_tile) {
        a_loader.template load_slice<slice.VALUE, COPYING_STEPS>(tiles + stage, has_tile);
        b_loader.template load_slice<slice.VALUE, COPYING_STEPS>(tiles + stage + B_START, has_tile);
        if (slice.VALUE == COPYING_STEPS - 1) cp_async_commit();
    };
    Fragments fragments[2];
    auto load_step = [&](int stage, int step) {
        fragments[step % 2].load(a.tile_at(tiles + stage), b.tile_at(tiles + stage + B_START),
                                 step * Fragments::STEP_K);
    };
    auto multiply_step = [&](int step) {
        fragments[step % 2].multiply(sums, has(a.matrix.flags, CONJUGATED),
                                     has(b.matrix.flags, CONJUGATED));
    };

    // The prologue fills all stages but one.
    i64 tiles_left = range.whole_tiles + range.partial_tiles;
    ROLLED for (int ahead = range.partial_tiles; ahead < STAGES - 1; ahead++) {
        static_for<0, COPYING_STEPS>([&](auto slice) {
            copy_slice(slice, ahead * STAGE_ENTRIES, ahead < tiles_left);
        });
    }
    cp_async_wait_block<STAGES - 2>();
    int stage = 0;
    int free_stage = (STAGES - 1) * STAGE_ENTRIES;
    conjugate_stage(stage, a.matrix, b.matrix);
    load_step(stage, 0);
    ROLLED for (; tiles_left > 0; tiles_left--) {
        static_for<0, STEPS - 1>([&](auto step) {
            load_step(stage, step.VALUE + 1);
            if constexpr (step.VALUE < COPYING_STEPS) {
                copy_slice(step, free_stage, tiles_left >= STAGES);
            }
            multiply_step(step.VALUE);
        });
        // All that is left of this stage is in registers, so after the barrier it is free.
        cp_async_wait_block<STAGES - 2>();
        free_stage = stage;
        stage = stage == (STAGES - 1) * STAGE_ENTRIES ? 0 : stage + STAGE_ENTRIES;
        conjugate_stage(stage, a.matrix, b.matrix);
        load_step(stage, 0);
        multiply_step(STEPS - 1);
        if (A_BYTES < 16) wait_for_few_sums(sums);
    }
    cp_async_wait_block<0>();
}

// Adds the products from `k_begin` to `k_end` to the tile at `row` and `col` of an m by n result.
// `structure` is zero, or A's flags if the diagonal of a symmetric or triangular A is in range.
FUNCTION void accumulate(T sums[THREAD_M][THREAD_N], Matrix a_matrix, uint structure,
                         Matrix b_matrix, i64 row, i64 m, i64 col, i64 n, i64 k_begin, i64 k_end) {
    Panel<TILE_M> a(a_matrix, row, m);
    Panel<TILE_N> b(b_matrix, col, n);
    // The partial tile at the end of k goes first, so that the loop need not test for it.
    int remainder = int((k_end - k_begin) & (TILE_K - 1));
    if (remainder > 0) {
        a.load_edge_tile(tiles, structure, k_end - remainder, remainder);
        b.load_edge_tile(tiles + B_START, 0u, k_end - remainder, remainder);
        cp_async_commit();
    }
    TileRange range = {k_begin, (k_end - k_begin) / TILE_K, remainder > 0};
    if (structure != 0u) {
        run_pipeline<ON_DIAGONAL, INPUT_BYTES>(sums, a, structure, b, range);
    } else if (INPUT_BYTES == 16 || (a.is_vectorisable(k_begin) && b.is_vectorisable(k_begin))) {
        if constexpr (Fragments::HAS_LOOP_PER_ORDER) {
            // With the orders as constants, the fragments' offsets are immediates.
            int orders = 2 * a.is_row_major + b.is_row_major;
            static_for<0, 4>([&](auto candidate) {
                Panel<TILE_M> fixed_a = a;
                Panel<TILE_N> fixed_b = b;
                fixed_a.is_row_major = candidate.VALUE / 2;
                fixed_b.is_row_major = candidate.VALUE % 2;
                if (orders == candidate.VALUE) {
                    run_pipeline<16, 16>(sums, fixed_a, structure, fixed_b, range);
                }
            });
        } else {
            run_pipeline<16, 16>(sums, a, structure, b, range);
        }
    } else if (!Fragments::KEEPS_ORDER && INPUT_BYTES == 4 && a.is_vectorisable(k_begin)) {
        // sgemm NN: A is copied in vectors, and B has to be transposed.
        run_pipeline<16, INPUT_BYTES>(sums, a, structure, b, range);
    } else if constexpr (INPUT_BYTES < 16) {
        run_pipeline<INPUT_BYTES, INPUT_BYTES>(sums, a, structure, b, range);
    }
}

// Starts to fetch the tile at `row` and `col` of the m by n matrix C into L2, for the epilogue.
FUNCTION void prefetch_tile(Matrix c, i64 row, i64 m, i64 col, i64 n) {
    constexpr int LINE_ENTRIES = 128 / INPUT_BYTES < TILE_M ? 128 / INPUT_BYTES : TILE_M;
    constexpr int LINES_DOWN = TILE_M / LINE_ENTRIES;
    if (has(c.flags, ROW_MAJOR)) return;
    ROLLED for (uint line = THREAD; line < LINES_DOWN * TILE_N; line += THREADS) {
        i64 i = row + line % LINES_DOWN * LINE_ENTRIES;
        i64 j = col + line / LINES_DOWN;
        if (i < m && j < n) prefetch_line(address_of(c, i, j));
    }
}
