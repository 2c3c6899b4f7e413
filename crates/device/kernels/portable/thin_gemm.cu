// C = alpha A Bᵀ + beta C for a batch of problems with few columns and a short k. A tile would be
// mostly empty for those, and would spend its time on its prologue and epilogue.
//
// A thread computes one row of a strip of TILE_N columns, straight from global memory. Adjacent
// threads have adjacent rows, so they load the same entries of B.
#include "common/epilogue.h"
#include "params/thin_gemm.h"

#define ALL_COLS UNROLL for (int j = 0; j < TILE_N; j++)
#define ALL_STEPS UNROLL for (int step = 0; step < TILE_K; step++)

KERNEL(ThinGemmParams) {
    i64 index = BLOCK * THREADS + THREAD;
    i64 strip = quotient(index, params.m);
    i64 problem = quotient(strip, params.strips_per_problem);
    if (problem >= params.problem_count) return;
    i64 row = index - strip * params.m;
    int col = int(strip - problem * params.strips_per_problem) * TILE_N;
    int cols = params.n - col;

    i64 a_address = address_of(of_problem(params.a, problem), row, i64(0));
    i64 b_address = address_of(of_problem(params.b, problem), i64(col), i64(0));
    // A column that does not exist is replaced by the first. Its sums are never stored.
    i64 b_offsets[TILE_N];
    ALL_COLS b_offsets[j] = j < cols ? j * params.b.row_stride : i64(0);

    T sums[TILE_N];
    ALL_COLS sums[j] = ZERO;
    ROLLED for (int k_left = params.k; k_left > 0; k_left -= TILE_K) {
        // Past the end, the last entries are loaded again, so that no load has a condition.
        T a[TILE_K], b[TILE_K][TILE_N];
        ALL_STEPS {
            a[step] = load(a_address);
            ALL_COLS b[step][j] = load(b_address + b_offsets[j]);
            a_address += step + 1 < k_left ? params.a.col_stride : i64(0);
            b_address += step + 1 < k_left ? params.b.col_stride : i64(0);
        }
        ALL_STEPS ALL_COLS {
            T sum = add_product(sums[j], as_viewed(params.a, a[step]), as_viewed(params.b, b[step][j]));
            sums[j] = select_scalar(step < k_left, sum, sums[j]);
        }
    }

    Matrix c = of_problem(params.c, problem);
    i64 address = address_of(c, row, i64(col));
    T old[TILE_N];
    ALL_COLS old[j] = ZERO;
    if (reads_c(params.epilogue)) ALL_COLS {
        old[j] = load_output(c.flags, address + (j < cols ? j * c.col_stride : i64(0)));
    }
    ALL_COLS if (j < cols) {
        store_output(c.flags, address + j * c.col_stride, finish(params.epilogue, sums[j], old[j], false));
    }
}
