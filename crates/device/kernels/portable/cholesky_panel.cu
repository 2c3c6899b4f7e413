// One panel of a lower Cholesky factor, in registers, with a thread for each row.
//
// The kernel is left-looking: it first subtracts the products with the `prior_cols` finished columns
// to the left of the panel. In that, and in each step of its own, the threads of the top square
// publish their entries of a column, and all threads subtract a multiple of those from their rows.
//
// A panel with more rows than a block has threads takes several blocks. Each factors the top square
// again, so none waits for another. Only the last to finish stores the square, because the others
// may not have read it until then.
#include "common/panel.h"
#include "params/cholesky_panel.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

// ITEMS columns of each group's top square, conjugated.
SHARED(T, published, ITEMS * THREADS);

FUNCTION R reciprocal_root(R x) {
#ifdef __CUDA_ARCH__
    return rsqrt(x);
#else
    return R(1) / sqrt_real(x);
#endif
}

// The square root of x, by a step of Newton's method from its `reciprocal_root`.
FUNCTION R refined_root(R x, R reciprocal) {
    PRECISE R root = x * reciprocal;
    return fma_real(fma_real(-root, root, x), reciprocal * R(0.5), root);
}

KERNEL(CholeskyPanelParams) {
    int group_threads = 1 << params.log2_group_threads;
    int member = THREAD & (group_threads - 1);
    int group_in_block = THREAD >> params.log2_group_threads;
    int square = group_in_block * TILE_N;
    i64 group = BLOCK * (THREADS >> params.log2_group_threads) + group_in_block;
    bool is_shared = params.blocks_per_problem > 1;
    i64 problem = is_shared ? quotient(group, i64(params.blocks_per_problem)) : group;
    bool is_top = member < TILE_N;
    i64 row = member;
    if (!is_top) row += (group - problem * params.blocks_per_problem) * params.rows_per_block;
    // A thread without a row still takes part in the barriers.
    bool has_row = problem < params.problem_count && row < params.rows &&
                   member < TILE_N + params.rows_per_block;
    if (!has_row) problem = 0;
    int own_cols = has_row ? int(min64(row + 1, i64(params.cols))) : 0;
    i64 row_start = address_of(of_problem(params.a, problem), row, i64(0));
    i64 col_stride = params.a.col_stride;

    T entries[TILE_N], prefetched[ITEMS];
    ALL_COLS entries[col] = col < own_cols ? load(row_start + col * col_stride) : ZERO;
    i64 prior = row_start - params.prior_cols * col_stride;
    ALL_ITEMS prefetched[item] = ZERO;
    if (has_row && params.prior_cols > 0) ALL_ITEMS prefetched[item] = load(prior + item * col_stride);

    ROLLED for (int left = params.prior_cols; left > 0; left -= ITEMS) {
        T factors[ITEMS];
        ALL_ITEMS factors[item] = -prefetched[item];
        if (is_top) ALL_ITEMS {
            published[item * THREADS + square + member] = conjugate_if(true, prefetched[item]);
        }
        prior += ITEMS * col_stride;
        if (has_row && left > ITEMS) ALL_ITEMS prefetched[item] = load(prior + item * col_stride);
        group_barrier(group_threads);
        if (has_row) ALL_ITEMS ALL_COLS {
            T other = published[item * THREADS + square + col];
            entries[col] = add_product(entries[col], factors[item], other);
        }
        group_barrier(group_threads);
    }

    int broken = NO_BREAKDOWN;
    ALL_STRIPS(first) STEPS_OF_STRIP(first, params.cols) {
        // Two buffers take turns, so that a step needs only one barrier. The zeros are for the
        // strip's finished columns.
        int column = (step & 1) * THREADS + square;
        int last = first + STRIP_COLS - 1;
        int place = member > last ? member : first + ((member - step) & (STRIP_COLS - 1));
        T own = select_scalar(member >= step, conjugate_if(true, entries[first]), ZERO);
        if (is_top && member >= first) published[column + place] = own;
        group_barrier(group_threads);
        R pivot = re(published[column + first]);
        if (broken == NO_BREAKDOWN && (pivot <= R(0) || is_nan(pivot))) broken = step;

        R reciprocal = reciprocal_root(pivot);
        PRECISE T entry = entries[first] * reciprocal;
        PRECISE T ratio = entry * reciprocal;
        T factor = select_scalar(broken == NO_BREAKDOWN && member > step, -ratio, ZERO);
        entry = select_scalar(member == step, from_real(refined_root(pivot, reciprocal)), entry);
        T finished = select_scalar(broken == NO_BREAKDOWN, entry, entries[first]);
        if (has_row) ALL_COLS if (col > first) {
            entries[col > last ? col : col - 1] = add_product(entries[col], factor, published[column + col]);
        }
        if (has_row) entries[last] = finished;
    }

    bool stores_top = true;
    if (is_shared) {
        i64 counter = params.counters + 4 * quotient(BLOCK, i64(params.blocks_per_problem));
        stores_top = is_last_to_arrive(counter, params.blocks_per_problem);
    }
    if (is_top && !stores_top) return;
    ALL_COLS {
        int target = rotated_col(col, params.cols, STRIP_COLS);
        if (target < own_cols) store_scalar(row_start + target * col_stride, entries[col]);
    }
    if (member == 0 && has_row) record_outcome(of_problem(params.outcome, problem), params.first, broken);
}
