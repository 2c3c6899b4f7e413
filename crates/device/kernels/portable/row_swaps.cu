// laswp: for each i from `first` to `end`, or the other way round, swaps row i with row pivots[i].
//
// Swaps that are made one after another each wait for memory. So a group of threads takes a chunk of
// them at once, for ITEMS columns. It has a thread for both rows of each swap, which traces back
// through the chunk where that row's new entries come from. Then all rows move together.
#include "common/matrix.h"
#include "params/row_swaps.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

// An item's column, past those that are passed over.
#define COLUMN (first_col + item + (first_col + item < params.gap_start ? 0 : params.gap_cols))

// The pivots of each group's chunk.
SHARED(i64, chunk_pivots, THREADS / 2);

KERNEL(RowSwapsParams) {
    int chunk = 1 << (params.log2_group_threads - 1);
    int member = THREAD & (2 * chunk - 1);
    int own_swap = member & (chunk - 1);
    int group_in_block = THREAD >> params.log2_group_threads;
    i64 group = BLOCK * (THREADS >> params.log2_group_threads) + group_in_block;
    // A group without columns still takes part in the barriers.
    i64 problem = quotient(min64(group, params.group_count - 1), params.groups_per_problem);
    i64 first_col = (group - problem * params.groups_per_problem) * ITEMS;
    int cols = int(min64(params.cols - first_col, i64(ITEMS)));
    Matrix a = of_problem(params.a, problem);
    Matrix pivots = of_problem(params.pivots, problem);

    ROLLED for (i64 left = params.end - params.first; left > i64(0); left -= chunk) {
        int swaps = int(min64(left, i64(chunk)));
        i64 top = params.is_backward ? params.first + left - swaps : params.end - left;
        i64 pivot = load_int64(address_of(pivots, top + min(own_swap, swaps - 1), i64(0)));
        // Nobody has checked the pivots. One that is out of range swaps nothing.
        if (pivot < i64(0) || pivot >= params.rows) pivot = top + own_swap;
        if (member < chunk) chunk_pivots[group_in_block * chunk + member] = pivot;
        barrier_after_stores();

        i64 target = member < chunk ? top + own_swap : pivot;
        i64 source = target;
        for (int undone = 0; undone < swaps; undone++) {
            int swap = params.is_backward ? undone : swaps - 1 - undone;
            i64 other = chunk_pivots[group_in_block * chunk + swap];
            source = source == top + swap ? other : source == other ? top + swap : source;
        }
        // Two threads may have one target. They then store the same entries.
        int moved_cols = own_swap < swaps && source != target ? cols : 0;
        T entries[ITEMS];
        ALL_ITEMS {
            entries[item] = ZERO;
            if (item < moved_cols) entries[item] = load_coherent(address_of(a, source, COLUMN));
        }
        barrier_after_stores();
        ALL_ITEMS {
            if (item < moved_cols) store_coherent(address_of(a, target, COLUMN), entries[item]);
        }
    }
}
