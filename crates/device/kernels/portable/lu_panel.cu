// The LU factors of a panel of any height, column by column, as LAPACK's getf2 finds them.
#include "common/pivot.h"
#include "portable/memory_panel.h"

// Each thread's candidate for the pivot.
SHARED(R, sizes, THREADS);
SHARED(i64, candidates, THREADS);

// The first row from `step` down with the largest entry in that column. NaN is passed over.
FUNCTION i64 find_pivot(Matrix a, Member member, int step) {
    R largest = R(0);
    i64 candidate = step;
    OWN_ROWS(member, step) {
        T entry = entry_at(a, row, step);
        R size = abs_real(re(entry)) + abs_real(im(entry));
        if (size > largest) {
            largest = size;
            candidate = row;
        }
    }
    sizes[THREAD] = largest;
    candidates[THREAD] = candidate;
    barrier();
    ALL_LEVELS(member) {
        if (member.index < width) {
            R size = sizes[THREAD + width];
            i64 row = candidates[THREAD + width];
            if (size > largest || (size == largest && row < candidate)) {
                sizes[THREAD] = largest = size;
                candidates[THREAD] = candidate = row;
            }
        }
        barrier();
    }
    return candidates[THREAD - member.index];
}

KERNEL(PanelParams) {
    Member member = member_of(BLOCK, params.log2_group_threads, params.problem_count, params.rows);
    Matrix a = of_problem(params.a, member.problem);
    Matrix pivots = of_problem(params.per_step, member.problem);
    bool leads = member.index == 0 && member.rows > i64(0);
    int broken = NO_BREAKDOWN;
    ROLLED for (int step = 0; step < params.steps; step++) {
        if (params.chooses_pivots) {
            i64 chosen = find_pivot(a, member, step);
            if (leads) store_int64(address_of(pivots, i64(step), i64(0)), params.first + chosen);
            int swapped_cols = chosen == i64(step) ? 0 : params.cols;
            ROLLED for (int col = member.index; col < swapped_cols; col += member.group_threads) {
                T displaced = entry_at(a, i64(step), col);
                set_entry(a, i64(step), col, entry_at(a, chosen, col));
                set_entry(a, chosen, col, displaced);
            }
            barrier_after_stores();
        }

        T diagonal = entry_at(a, i64(step), step);
        if (broken == NO_BREAKDOWN && is_zero(diagonal)) broken = step;
        Pivot pivot = pivot_of(select_scalar(is_zero(diagonal), ONE, diagonal));
        T pivot_row[TILE_N];
        ALL_COLS pivot_row[col] = entry_at(a, i64(step), min(col, params.cols - 1));
        OWN_ROWS(member, step + 1) {
            T entries[TILE_N];
            ALL_COLS entries[col] = entry_at(a, row, min(max(col, step), params.cols - 1));
            T multiplier = divide_by_pivot(entries[0], pivot);
            set_entry(a, row, step, multiplier);
            ALL_COLS if (col > step && col < params.cols) {
                set_entry(a, row, col, add_product(entries[col], -multiplier, pivot_row[col]));
            }
        }
        barrier_after_stores();
    }
    if (leads) record_outcome(of_problem(params.outcome, member.problem), params.first, broken);
}
