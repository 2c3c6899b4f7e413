// Solves A X = alpha B in place by forward substitution, for a small lower triangle A.
//
// A group of threads takes TILE_N columns of one problem, and each thread keeps one row of them in
// registers. Row by row, the owner divides by the pivot and publishes its unknowns in shared
// memory, and the rows below subtract them. Each thread prefetches its row of A, TILE_K entries
// ahead. A block holds several groups if the triangles are small.
#include "common/matrix.h"
#include "common/pivot.h"
#include "params/trsm.h"

#define ALL_COLS UNROLL for (int col = 0; col < TILE_N; col++)
#define ALL_PREFETCHED UNROLL for (int ahead = 0; ahead < TILE_K; ahead++)

// One row of unknowns for each group, and a group has at least 4 threads. They are double-buffered,
// so that a step needs only one barrier.
const int PUBLISHED = THREADS / 4 * TILE_N;
SHARED(T, solved, 2 * PUBLISHED);

KERNEL(TrsmParams) {
    int order = params.order;
    int row = THREAD & ((1 << params.log2_group_threads) - 1);
    int group_in_block = THREAD >> params.log2_group_threads;
    i64 group = BLOCK * (THREADS >> params.log2_group_threads) + group_in_block;
    // A thread without a row still takes part in the barriers.
    bool has_row = row < order && group < params.group_count;
    i64 problem = quotient(min64(group, params.group_count - 1), params.groups_per_problem);
    i64 first_col = (group - problem * params.groups_per_problem) * TILE_N;
    Matrix a = of_problem(params.a, problem);
    Matrix b = of_problem(params.b, problem);
    int cols = has_row ? int(min64(params.cols - first_col, i64(TILE_N))) : 0;
    int rows_above = has_row ? row : 0;
    i64 a_address = address_of(a, i64(row), i64(0));
    i64 b_address = address_of(b, i64(row), first_col);

    T x[TILE_N], prefetched[TILE_K];
    T diagonal = ONE;
    ALL_COLS x[col] = col < cols ? load(b_address + col * b.col_stride) : ZERO;
    ALL_PREFETCHED {
        prefetched[ahead] = ahead < rows_above ? load(a_address + ahead * a.col_stride) : ZERO;
    }
    if (has_row && !has(a.flags, UNIT_DIAGONAL)) {
        diagonal = as_viewed(a, load(a_address + row * a.col_stride));
    }
    ALL_COLS x[col] = scaled(params.alpha.value, x[col]);
    Pivot pivot = pivot_of(diagonal);

    ROLLED for (int start = 0; start < order; start += TILE_K) {
        T factors[TILE_K];
        a_address += TILE_K * a.col_stride;
        ALL_PREFETCHED {
            factors[ahead] = -as_viewed(a, prefetched[ahead]);
            if (start + TILE_K + ahead < rows_above) {
                prefetched[ahead] = load(a_address + ahead * a.col_stride);
            }
        }
        ALL_PREFETCHED {
            int published = ahead % 2 * PUBLISHED + group_in_block * TILE_N;
            if (row == start + ahead) ALL_COLS {
                solved[published + col] = x[col] = divide_by_pivot(x[col], pivot);
            }
            barrier();
            if (start + ahead < rows_above) ALL_COLS {
                x[col] = add_product(x[col], factors[ahead], solved[published + col]);
            }
        }
    }
    ALL_COLS if (col < cols) store_scalar(b_address + col * b.col_stride, x[col]);
}
