// C = alpha A B' + beta C, for an m by k matrix A and an n by k matrix B, with any strides.
//
// LOWER or UPPER names the triangle of C that is set, whose diagonal HERMITIAN makes real. With
// SYMMETRIC or TRIANGULAR, it names the stored triangle of A instead, and HERMITIAN and UNIT are
// about A. A block computes ROWS by COLS entries; it reads all that it needs before it writes.
// With `split`, each problem of a batch takes that many of the k depths, after the last one's.
// With WIDE, C is of f32 though the inputs have 16 bits.

// Working the place out again costs less than the registers that would keep it.
#ifdef STEP
#define FORGET_PLACE \
    place = place_of(unforeseen_block() + args.first, args.chunk, args.count); \
    problem = place.problem, row = place.row, col = place.col;
#else
#define FORGET_PLACE
#endif

KERNEL {
    // `chunk` and `count` are the tiles down C and across it.
    Place place = place_of(BLOCK, args.chunk, args.count);
    i64 problem = place.problem, row = place.row, col = place.col;
    uint of_c = HAS(SYMMETRIC | TRIANGULAR) ? 0u : args.flags;
    if (is_outside(of_c, row, col)) return;

    T sums[OWN_ROWS][OWN_COLS];
    UNROLL for (int i = 0; i < OWN_ROWS; i++) {
        UNROLL for (int j = 0; j < OWN_COLS; j++) sums[i][j] = ZERO;
    }
#ifdef STRUCTURED
    // The depths before this block's piece of the diagonal, along it, and after it.
    ROLLED for (int part = 0; part < 3; part++) {
        FORGET_PLACE
        Array a = of_problem(args.a, problem), b = of_problem(args.b, problem);
        i64 begin = part == 0 ? i64(0) : least(row + (part - 1) * ROWS, args.k);
        i64 end = part == 2 ? args.k : least(row + part * ROWS, args.k);
        bool is_mirrored = part == (HAS(LOWER) ? 2 : 0);
        if (begin == end || (is_mirrored && HAS(TRIANGULAR))) continue;
        accumulate(sums, is_mirrored ? transposed(a) : a, b, part == 1 ? args.flags : 0u,
                   HAS(CONJUGATE_A) != (is_mirrored && HAS(HERMITIAN)), HAS(CONJUGATE_B),
                   row, args.m, col, args.n, begin, end);
    }
    FORGET_PLACE
#else
    Array a = of_problem(args.a, problem), b = of_problem(args.b, problem);
    i64 begin = problem * args.split;
    accumulate(sums, a, b, 0u, HAS(CONJUGATE_A), HAS(CONJUGATE_B), row, args.m, col, args.n, begin,
               args.split == i64(0) ? args.k : least(begin + args.split, args.k));
#endif
    store_sums(sums, of_problem(args.c, problem), of_c, row, args.m, col, args.n, args.scalars[0],
               args.scalars[1]);
}
