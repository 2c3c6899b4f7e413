// Solves A x = alpha b in place by forward substitution, for a batch of lower triangles that may be
// dense, banded or packed. No block waits for another.
//
// A group of threads takes a problem, and goes down it in panels with a row for each thread. A block
// holds several groups if the triangles are small. In a panel, each thread first subtracts its row's
// products with the unknowns of the earlier panels. Then, row by row, the owner divides by the pivot
// and publishes its unknown in shared memory, and the rows below subtract it. Each thread prefetches
// its row of A, TILE_K entries ahead.
//
//   panel 0   | substitute |
//   panel 1   |  subtract  | substitute |
//   panel 2        |       subtract     | substitute |     a band starts further right
#include "common/packed.h"
#include "common/pivot.h"
#include "params/trsv.h"

#define ALL_AHEAD UNROLL for (int ahead = 0; ahead < TILE_K; ahead++)

// One unknown for each group, and a group has at least 4 threads. They are double-buffered, so that
// a step needs only one barrier.
const int MAX_GROUPS = THREADS / 4;
SHARED(T, solved, 2 * MAX_GROUPS);

// Loads those of the next TILE_K entries whose number, from zero, is from `begin` to `end`.
FUNCTION void load_ahead(INOUT T entries[TILE_K], REFERENCE(Walk) walk, int begin, int end) {
    ALL_AHEAD entries[ahead] = ahead >= begin && ahead < end ? load(address_after(walk, ahead)) : ZERO;
    advance(walk, TILE_K);
}

// Minus the sum of a row's products with the unknowns before `top`. The panel's rows all go through
// the columns from `first_col`, so that their loads are coalesced, but this one starts at `begin`.
FUNCTION T sum_earlier_panels(Matrix a, Matrix b, i64 row, i64 first_col, i64 begin, i64 top) {
    Walk walk = walk_along_row(a, row, first_col, 1);
    T sum = ZERO;
    ROLLED for (i64 col = first_col; col < top; col += TILE_K) {
        int skipped = int(max64(min64(begin - col, i64(TILE_K)), i64(0)));
        int count = int(min64(top - col, i64(TILE_K)));
        T factors[TILE_K], unknowns[TILE_K];
        load_ahead(factors, walk, skipped, count);
        ALL_AHEAD unknowns[ahead] = load_coherent(b.address + (col + min(ahead, count - 1)) * b.row_stride);
        ALL_AHEAD {
            T next = add_product(sum, -as_viewed(a, factors[ahead]), unknowns[ahead]);
            sum = select_scalar(ahead >= skipped && ahead < count, next, sum);
        }
    }
    return sum;
}

KERNEL(TrsvParams) {
    int group_threads = 1 << params.log2_group_threads;
    int own = THREAD & (group_threads - 1);
    int group = THREAD >> params.log2_group_threads;
    i64 problem = BLOCK * (THREADS >> params.log2_group_threads) + group;
    Matrix a = of_problem(params.a, min64(problem, params.problem_count - 1));
    Matrix b = of_problem(params.b, min64(problem, params.problem_count - 1));

    ROLLED for (i64 top = params.first_row; top < params.end_row; top += group_threads) {
        int rows = int(min64(params.end_row - top, i64(group_threads)));
        // A thread without a row still takes part in the barriers.
        bool has_row = own < rows && problem < params.problem_count;
        i64 row = top + own;
        i64 b_address = b.address + row * b.row_stride;
        // Within the panel, the row has the columns from `begin` to `end`.
        int begin = int(max64(own - params.below, i64(0)));
        int end = has_row ? own : 0;

        Walk walk = walk_along_row(a, row, top, 1);
        T prefetched[TILE_K];
        load_ahead(prefetched, walk, begin, end);
        T x = ZERO, diagonal = ONE;
        if (has_row) {
            x = scaled(params.alpha.value, load(b_address));
            i64 on_diagonal = a.address + row_offset(a, row) + col_offset(a, row);
            if (!has(a.flags, UNIT_DIAGONAL)) diagonal = as_viewed(a, load(on_diagonal));
            if (top > 0 && own < params.below) {
                i64 first_col = max64(top - params.below, i64(0));
                x = x + sum_earlier_panels(a, b, row, first_col, row - params.below, top);
            }
        }
        Pivot pivot = pivot_of(diagonal);

        ROLLED for (int start = 0; start < rows; start += TILE_K) {
            T factors[TILE_K];
            ALL_AHEAD factors[ahead] = -as_viewed(a, prefetched[ahead]);
            load_ahead(prefetched, walk, begin - start - TILE_K, end - start - TILE_K);
            ALL_AHEAD {
                int col = start + ahead;
                int slot = ahead % 2 * MAX_GROUPS + group;
                if (own == col) solved[slot] = x = divide_by_pivot(x, pivot);
                barrier();
                if (col >= begin && col < end) x = add_product(x, factors[ahead], solved[slot]);
            }
        }
        if (has_row) store_coherent(b_address, x);
        barrier_after_stores();
    }
}
