// Solves A X = alpha C in place, for lower triangles A of order m, at most ROWS, and n columns.
//
// Each warp takes COLS columns. There are `count` blocks to a problem.

KERNEL {
    i64 problem = BLOCK / args.count;
    i64 first = ((BLOCK - problem * args.count) * WARPS + WARP) * COLS;
    Array a = of_problem(args.a, problem), c = of_problem(args.c, problem);
    int order = int(args.m), cols = int(least(args.n - first, COLS));
    fetch_triangle(a, order);
    c.address = entry(c, LANE, first);
#define EXISTS (part * 32 + LANE < order && col < cols)
    T x[PARTS][COLS];
    EACH_PART EACH_COL x[part][col] = EXISTS ? load(entry(c, part * 32, col)) : ZERO;
    Pivots pivots(a, args.flags, order);
    EACH_PART EACH_COL x[part][col] = scaled(args.scalars[0], x[part][col]);
    await_copies<0>();
    if (__all_sync(~0u, cols <= 0)) return;
    substitute(x, pivots, args.flags, order);
    EACH_PART EACH_COL if (EXISTS) store_scalar(entry(c, part * 32, col), x[part][col]);
}
