// C = alpha A B' + beta C for `count` small problems.
//
// A problem has `chunk` threads, as many as its largest matrix has entries. So a thread fetches one
// entry of A and one of B, in memory's order, and sums one of C. It does so for ITEMS problems.
// A block has `split` such groups of threads.

#define EACH_ITEM UNROLL for (int item = 0; item < ITEMS; item++)
#define B_START (ITEMS * THREADS)

SHARED(T, factors, 2 * B_START);

// The offset of the entry that is `index`-th in memory.
FUNCTION i64 in_order(Array a, uint rows, uint depths, uint index) {
    bool by_rows = lies_by_rows(a);
    uint length = by_rows ? depths : rows, line = index / (length + uint(length == 0u));
    return i64(line) * (by_rows ? a.rs : a.cs) +
           i64(index - line * length) * (by_rows ? a.cs : a.rs);
}

KERNEL {
    uint m = uint(args.m), n = uint(args.n), k = uint(args.k), threads = uint(args.chunk);
    uint groups = uint(args.split), group = uint(THREAD) / threads, start = group * threads;
    uint index = uint(THREAD) - start, col = index / m, row = index - col * m;
    i64 first = BLOCK * (groups * ITEMS) + group;
    i64 left = group < groups ? args.count - first : i64(0);
    uint problems = uint(most(least(left, i64(ITEMS * THREADS)), i64(0)));
    i64 a_at = in_order(args.a, m, k, index), b_at = in_order(args.b, n, k, index);
    i64 c_at = row * args.c.rs + col * args.c.cs;
#define HAS_ENTRY(entries) (index < (entries) && item * groups < problems)
#define START(array) of_problem(array, first + item * groups).address

    T alpha = args.scalars[0], beta = args.scalars[1], a[ITEMS], b[ITEMS], old[ITEMS], sums[ITEMS];
    EACH_ITEM {
        a[item] = b[item] = old[item] = sums[item] = ZERO;
        if (HAS_ENTRY(m * k)) a[item] = load(START(args.a) + a_at);
        if (HAS_ENTRY(n * k)) b[item] = load(START(args.b) + b_at);
    }
    if (!is_zero(beta)) EACH_ITEM if (HAS_ENTRY(m * n)) old[item] = load(START(args.c) + c_at);
    EACH_ITEM {
        factors[item * THREADS + THREAD] = conjugate_if(HAS(CONJUGATE_A), a[item]);
        factors[item * THREADS + THREAD + B_START] = conjugate_if(HAS(CONJUGATE_B), b[item]);
    }
    barrier();
    if (index >= m * n || problems == 0u) return;

    bool a_by_rows = lies_by_rows(args.a), b_by_rows = lies_by_rows(args.b);
    uint of_a = start + (a_by_rows ? row * k : row), of_b = start + (b_by_rows ? col * k : col);
    ROLLED for (uint depth = 0u; depth < k; depth++) {
        EACH_ITEM sums[item] = add_product(sums[item], factors[item * THREADS + of_a],
                                           factors[item * THREADS + of_b + B_START]);
        of_a += a_by_rows ? 1u : m;
        of_b += b_by_rows ? 1u : n;
    }
    EACH_ITEM if (item * groups < problems) {
        store_scalar(START(args.c) + c_at, scaled(alpha, sums[item]) + scaled(beta, old[item]));
    }
}
