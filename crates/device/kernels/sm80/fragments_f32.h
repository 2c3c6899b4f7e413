// One step of an f32 or c32 product, with ordinary multiply-adds: an outer product for one value of
// k. sm80/pipeline.h describes the members.
#pragma once
#include "common/simt_layout.h"
#include "sm80/shared_tile.h"

// The adjacent rows or columns that one 16-byte load fetches.
struct __attribute__((aligned(16))) Run {
    T entries[RUN];
};

struct F32Fragments {
    static constexpr int STEP_K = 1;
    static constexpr bool KEEPS_ORDER = false;
    static constexpr int COL_MAJOR_PAD = RUN;
    static constexpr int ROW_MAJOR_PAD = 0;
    static constexpr bool HAS_LOOP_PER_ORDER = false;
    // Flipping the signs in registers would take one instruction in 17, conjugated or not.
    static constexpr bool CONJUGATES = false;

    Run a_runs[THREAD_M / RUN], b_runs[THREAD_N / RUN];

    __device__ T &a(int i) { return a_runs[i / RUN].entries[i % RUN]; }
    __device__ T &b(int j) { return b_runs[j / RUN].entries[j % RUN]; }

    __device__ void load(SharedTile a_tile, SharedTile b_tile, int k) {
        const T *rows = &a_tile.at(row_of(0), 0);
        const T *cols = &b_tile.at(col_of(0), 0);
        UNROLL for (int i = 0; i < THREAD_M / RUN; i++) {
            a_runs[i] = (const Run &)rows[i * THREAD_GRID_ROWS * RUN + k * a_tile.k_pitch];
        }
        UNROLL for (int j = 0; j < THREAD_N / RUN; j++) {
            b_runs[j] = (const Run &)cols[j * THREAD_GRID_COLS * RUN + k * b_tile.k_pitch];
        }
    }

    // Columns are walked down and up in turn. Each multiply-add then shares an operand with the one
    // before it, and gets that from the register reuse cache.
    static __device__ int serpentine_row(int at, int j) { return j % 2 ? THREAD_M - 1 - at : at; }

    __device__ void multiply(T sums[THREAD_M][THREAD_N], bool, bool) {
#ifdef COMPLEX
        UNROLL for (int j = 0; j < THREAD_N; j++) {
            UNROLL for (int at = 0; at < THREAD_M; at++) {
                int i = serpentine_row(at, j);
                sums[i][j].x = fma_real(a(i).x, b(j).x, sums[i][j].x);
                sums[i][j].y = fma_real(a(i).y, b(j).x, sums[i][j].y);
            }
            UNROLL for (int at = 0; at < THREAD_M; at++) {
                int i = serpentine_row(at, j);
                sums[i][j].x = fma_real(-a(i).y, b(j).y, sums[i][j].x);
                sums[i][j].y = fma_real(a(i).x, b(j).y, sums[i][j].y);
            }
        }
#else
        UNROLL for (int j = 0; j < THREAD_N; j++) {
            UNROLL for (int at = 0; at < THREAD_M; at++) {
                int i = serpentine_row(at, j);
                sums[i][j] = fma_real(a(i), b(j), sums[i][j]);
            }
        }
#endif
    }
};
