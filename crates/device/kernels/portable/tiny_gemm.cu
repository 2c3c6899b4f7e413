// C = alpha A Bᵀ + beta C for a batch of problems that have at most THREADS entries in any matrix.
//
// A group of threads takes a problem, with one thread for each entry of its largest matrix. A
// thread copies one entry of A and one of B to shared memory, in the order of memory, and then sums
// one entry of C. To keep more loads in flight, each group works on ITEMS problems at once.
#include "common/epilogue.h"
#include "params/tiny_gemm.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

// For each item, a slot for each thread: first all of A's, then all of B's.
const int B_START = ITEMS * THREADS;
SHARED(T, factors, 2 * B_START);

// The byte offset of the entry that is `index`-th in memory, in a factor of `rows` by `k`.
FUNCTION i64 offset_in_memory_order(Matrix a, uint rows, uint k, uint index) {
    bool is_row_major = has(a.flags, ROW_MAJOR);
    uint line_length = is_row_major ? k : rows;
    uint line = index / (line_length + uint(line_length == 0u));
    return i64(line) * (is_row_major ? a.row_stride : a.col_stride) +
           i64(index - line * line_length) * (is_row_major ? a.col_stride : a.row_stride);
}

KERNEL(TinyGemmParams) {
    uint m = uint(params.m), n = uint(params.n), k = uint(params.k);
    uint groups = uint(params.groups_per_block);
    uint group = uint(THREAD) / uint(params.group_threads);
    uint group_start = group * uint(params.group_threads);
    uint index = uint(THREAD) - group_start;
    uint col = index / m;
    uint row = index - col * m;
    // Item i is problem `first_problem + i * groups`. It exists if `i * groups < problems_left`.
    i64 first_problem = BLOCK * (groups * ITEMS) + group;
    i64 remaining = group < groups ? params.problem_count - first_problem : i64(0);
    uint problems_left = uint(max64(min64(remaining, i64(ITEMS * THREADS)), i64(0)));
    i64 a_offset = offset_in_memory_order(params.a, m, k, index);
    i64 b_offset = offset_in_memory_order(params.b, n, k, index);
    i64 c_offset = row * params.c.row_stride + col * params.c.col_stride;

    T a[ITEMS], b[ITEMS], old[ITEMS], sums[ITEMS];
    ALL_ITEMS {
        i64 problem = first_problem + item * groups;
        a[item] = b[item] = old[item] = sums[item] = ZERO;
        if (index < m * k && item * groups < problems_left) {
            a[item] = load(of_problem(params.a, problem).address + a_offset);
        }
        if (index < n * k && item * groups < problems_left) {
            b[item] = load(of_problem(params.b, problem).address + b_offset);
        }
    }
    if (reads_c(params.epilogue)) ALL_ITEMS if (index < m * n && item * groups < problems_left) {
        old[item] = load(of_problem(params.c, first_problem + item * groups).address + c_offset);
    }
    ALL_ITEMS {
        factors[item * THREADS + THREAD] = as_viewed(params.a, a[item]);
        factors[item * THREADS + THREAD + B_START] = as_viewed(params.b, b[item]);
    }
    barrier();
    if (index >= m * n || problems_left == 0u) return;

    bool a_is_row_major = has(params.a.flags, ROW_MAJOR);
    bool b_is_row_major = has(params.b.flags, ROW_MAJOR);
    uint a_slot = group_start + (a_is_row_major ? row * k : row);
    uint b_slot = group_start + (b_is_row_major ? col * k : col);
    ROLLED for (uint p = 0u; p < k; p++) {
        ALL_ITEMS sums[item] = add_product(sums[item], factors[item * THREADS + a_slot],
                                           factors[item * THREADS + b_slot + B_START]);
        a_slot += a_is_row_major ? 1u : m;
        b_slot += b_is_row_major ? 1u : n;
    }
    ALL_ITEMS if (item * groups < problems_left) {
        i64 address = of_problem(params.c, first_problem + item * groups).address + c_offset;
        store_scalar(address, finish(params.epilogue, sums[item], old[item], false));
    }
}
