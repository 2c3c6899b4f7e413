// The QR factors of a panel of any height, column by column, as LAPACK's geqr2 finds them.
//
// A step makes three passes: for its column's largest entry, for that column's products with itself
// and with the later ones, and to apply the reflector.
#include "common/reflector.h"
#include "portable/memory_panel.h"

// Each thread's sum for each column.
SHARED(T, partials, TILE_N * THREADS);

// The largest part of an entry in column `step`, from the diagonal down.
FUNCTION R largest_in_column(Matrix a, Member member, int step) {
    R largest = R(0);
    OWN_ROWS(member, step) largest = max_real(largest, largest_part(entry_at(a, row, step)));
    partials[THREAD] = from_real(largest);
    barrier();
    ALL_LEVELS(member) {
        if (member.index < width) {
            largest = max_real(largest, re(partials[THREAD + width]));
            partials[THREAD] = from_real(largest);
        }
        barrier();
    }
    largest = re(partials[THREAD - member.index]);
    barrier();
    return largest;
}

// Replaces each member's sums by the totals of its group.
FUNCTION void add_up(Member member, INOUT T sums[TILE_N]) {
    ALL_COLS partials[col * THREADS + THREAD] = sums[col];
    barrier();
    ALL_LEVELS(member) {
        if (member.index < width) ALL_COLS {
            sums[col] = sums[col] + partials[col * THREADS + THREAD + width];
            partials[col * THREADS + THREAD] = sums[col];
        }
        barrier();
    }
    ALL_COLS sums[col] = partials[col * THREADS + THREAD - member.index];
}

KERNEL(PanelParams) {
    Member member = member_of(BLOCK, params.log2_group_threads, params.problem_count, params.rows);
    Matrix a = of_problem(params.a, member.problem);
    Matrix tau = of_problem(params.per_step, member.problem);
    ROLLED for (int step = 0; step < params.steps; step++) {
        // The arrays start at the step's column, and repeat the last one to their end.
#define PANEL_COL min(step + col, params.cols - 1)
        Scale scale = moderating_scale(largest_in_column(a, member, step));
        T sums[TILE_N];
        ALL_COLS sums[col] = ZERO;
        OWN_ROWS(member, step + 1) {
            PRECISE T x = entry_at(a, row, step) * scale.factor;
            ALL_COLS {
                T other = col == 0 ? x : entry_at(a, row, PANEL_COL);
                sums[col] = add_product(sums[col], conjugate_if(true, x), other);
            }
        }
        add_up(member, sums);

        PRECISE T alpha = entry_at(a, i64(step), step) * scale.factor;
        Reflector reflector = reflector_of(alpha, re(sums[0]));
        T multiples[TILE_N];
        ALL_COLS {
            multiples[col] = multiple_of_vector(reflector, entry_at(a, i64(step), PANEL_COL), sums[col]);
        }
        // The step's own row may change only when all have read it.
        barrier_after_stores();
        OWN_ROWS(member, step) {
            T entries[TILE_N];
            ALL_COLS entries[col] = entry_at(a, row, PANEL_COL);
            PRECISE T x = entries[0] * scale.factor;
            bool is_top = row == i64(step);
            T v = select_scalar(is_top, ONE, times(x, reflector.to_vector));
            set_entry(a, row, step, select_scalar(is_top, from_real(reflector.beta * scale.inverse), v));
            ALL_COLS if (col > 0 && step + col < params.cols) {
                set_entry(a, row, step + col, add_product(entries[col], v, multiples[col]));
            }
            if (is_top) store_scalar(address_of(tau, row, i64(0)), reflector.tau);
        }
        barrier_after_stores();
    }
}
