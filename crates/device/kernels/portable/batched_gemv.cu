// y = alpha A x + beta y for a large batch of small dense matrices.
//
// A line is a column of A, or a row if A is ROW_MAJOR. Each problem gets a group with a thread for
// each entry of a line, and a block has as many groups as fit. In each step a group loads ITEMS
// lines, so all loads are coalesced whatever the order is.
//
// If the lines are columns, each thread sums one entry of y by itself. If they are rows, a thread
// multiplies its entries by its one entry of x, and leaves the products in shared memory. There one
// thread adds up each row:
//
//   products:   item 0  | row 0 of problem 0 | row 0 of problem 1 | ...
//               item 1  | row 1 of problem 0 | row 1 of problem 1 | ...
#include "common/epilogue.h"
#include "params/batched_gemv.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

// The padding spreads a problem's rows over the banks.
const int PITCH = THREADS + 1;
SHARED(T, products, ITEMS * PITCH);

// Loads the next `count` entries that lie `stride` apart, but no more than ITEMS.
FUNCTION void load_run(INOUT T values[ITEMS], i64 address, i64 stride, int count) {
    if (count >= ITEMS) {
        ALL_ITEMS values[item] = load(address + item * stride);
    } else {
        ALL_ITEMS values[item] = item < count ? load(address + item * stride) : ZERO;
    }
}

FUNCTION void sum_along_row(BatchedGemvParams params, i64 problem, int row) {
    i64 a_address = address_of(of_problem(params.a, problem), i64(row), i64(0));
    i64 x_address = of_problem(params.x, problem).address;
    T sum = ZERO;
    ROLLED for (int cols_left = params.k; cols_left > 0; cols_left -= ITEMS) {
        T a[ITEMS], x[ITEMS];
        load_run(a, a_address, params.a.col_stride, cols_left);
        load_run(x, x_address, params.x.row_stride, cols_left);
        ALL_ITEMS sum = add_product(sum, as_viewed(params.a, a[item]), as_viewed(params.x, x[item]));
        a_address += ITEMS * params.a.col_stride;
        x_address += ITEMS * params.x.row_stride;
    }
    update_entry(params.epilogue, address_of(of_problem(params.y, problem), i64(row), i64(0)), sum);
}

// The sum of `count` products. Four chains of additions hide their latency.
FUNCTION T add_products(int start, int count) {
    T sums[4];
    UNROLL for (int chain = 0; chain < 4; chain++) sums[chain] = ZERO;
    int at = start;
    for (; at + 4 <= start + count; at += 4) {
        UNROLL for (int chain = 0; chain < 4; chain++) sums[chain] = sums[chain] + products[at + chain];
    }
    UNROLL for (int chain = 0; chain < 3; chain++) {
        if (at + chain < start + count) sums[chain] = sums[chain] + products[at + chain];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

KERNEL(BatchedGemvParams) {
    bool is_row_major = has(params.a.flags, ROW_MAJOR);
    int line_length = is_row_major ? params.k : params.m;
    int group = int(uint(THREAD) / uint(line_length));
    int index = THREAD - group * line_length;
    i64 first_problem = BLOCK * params.groups_per_block;
    int groups = int(min64(params.problem_count - first_problem, i64(params.groups_per_block)));
    if (!is_row_major) {
        if (group < groups) sum_along_row(params, first_problem + group, index);
        return;
    }

    // A spare thread repeats the loads of one in the last group. Its products are never read.
    i64 problem = first_problem + min(group, groups - 1);
    i64 a_address = address_of(of_problem(params.a, problem), i64(0), i64(index));
    T x = as_viewed(params.x, load(address_of(of_problem(params.x, problem), i64(index), i64(0))));
    T a[ITEMS];
    load_run(a, a_address, params.a.row_stride, params.m);
    ROLLED for (int top = 0; top < params.m; top += ITEMS) {
        if (top > 0) barrier();
        ALL_ITEMS products[item * PITCH + THREAD] = times(as_viewed(params.a, a[item]), x);
        // The next step's loads are in flight while this step's rows are added up.
        a_address += ITEMS * params.a.row_stride;
        if (top + ITEMS < params.m) load_run(a, a_address, params.a.row_stride, params.m - top - ITEMS);
        barrier();

        int rows = min(params.m - top, ITEMS);
        ROLLED for (int entry = THREAD; entry < groups * rows; entry += THREADS) {
            int owner = int(uint(entry) / uint(rows));
            int item = entry - owner * rows;
            Matrix y = of_problem(params.y, first_problem + owner);
            T sum = add_products(item * PITCH + owner * line_length, line_length);
            update_entry(params.epilogue, address_of(y, i64(top + item), i64(0)), sum);
        }
    }
}
