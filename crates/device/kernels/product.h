// C = alpha A B' + beta C, for an m by k matrix A and an n by k matrix B, with any strides.
//
// LOWER or UPPER names the triangle of C that is set, whose diagonal HERMITIAN makes real. With
// SYMMETRIC or TRIANGULAR, it names the stored triangle of A instead, and HERMITIAN and UNIT are
// about A. A block computes ROWS by COLS entries; it reads all that it needs before it writes.
// With `split`, each problem of a batch takes that many of the k depths, after the last one's.

// The blocks that run together cover this many tiles down C, so that they share panels in L2.
#define BAND 8

KERNEL {
    // `chunk` and `count` are the tiles down C and across it.
    i64 problem = BLOCK / (args.chunk * args.count);
    i64 tile = BLOCK - problem * args.chunk * args.count, band = tile / (BAND * args.count);
    i64 height = least(args.chunk - band * BAND, i64(BAND));
    i64 within = tile - band * BAND * args.count;
    i64 row = (band * BAND + within % height) * ROWS, col = within / height * COLS;
    uint of_c = HAS(SYMMETRIC | TRIANGULAR) ? 0u : args.flags;
    if (!is_in_triangle(of_c & LOWER, row + ROWS - 1, col)) return;
    if (!is_in_triangle(of_c & UPPER, row, col + COLS - 1)) return;

    T sums[OWN_ROWS][OWN_COLS];
    UNROLL for (int i = 0; i < OWN_ROWS; i++) {
        UNROLL for (int j = 0; j < OWN_COLS; j++) sums[i][j] = ZERO;
    }
    Array a = of_problem(args.a, problem), b = of_problem(args.b, problem);
#ifdef STRUCTURED
    // The depths before this block's piece of the diagonal, along it, and after it.
    ROLLED for (int part = 0; part < 3; part++) {
        i64 begin = part == 0 ? i64(0) : least(row + (part - 1) * ROWS, args.k);
        i64 end = part == 2 ? args.k : least(row + part * ROWS, args.k);
        bool is_mirrored = part == (HAS(LOWER) ? 2 : 0);
        if (begin == end || (is_mirrored && HAS(TRIANGULAR))) continue;
        accumulate(sums, is_mirrored ? transposed(a) : a, b, part == 1 ? args.flags : 0u,
                   HAS(CONJUGATE_A) != (is_mirrored && HAS(HERMITIAN)), HAS(CONJUGATE_B),
                   row, args.m, col, args.n, begin, end);
    }
#else
    i64 begin = problem * args.split;
    accumulate(sums, a, b, 0u, HAS(CONJUGATE_A), HAS(CONJUGATE_B), row, args.m, col, args.n, begin,
               args.split == i64(0) ? args.k : least(begin + args.split, args.k));
#endif

    Array c = of_problem(args.c, problem);
    c.address = entry(c, row, col);
    T alpha = args.scalars[0], beta = args.scalars[1];
    int rows = int(least(args.m - row, i64(ROWS))), cols = int(least(args.n - col, i64(COLS)));
    int offset = int(most(least(col - row, i64(ROWS)), i64(-COLS)));
    bool reads = !is_zero(beta), is_hermitian = (of_c & HERMITIAN) != 0u;
    ROLLED for (int j = 0; j < OWN_COLS; j++) {
        // The rows of this column that are set, and the one on the diagonal.
        int diagonal = col_of(j) + offset, top = (of_c & LOWER) != 0u ? diagonal : 0;
        int bottom = (of_c & UPPER) != 0u && diagonal < rows ? diagonal + 1 : rows;
        if (col_of(j) >= cols) bottom = 0;
#define EACH_ROW UNROLL for (int i = 0; i < OWN_ROWS; i++)
#define IS_SET (row_of(i) >= top && row_of(i) < bottom)
#define PLACE entry(c, i64(row_of(i)), i64(col_of(j)))
        T old[OWN_ROWS];
        EACH_ROW old[i] = reads && IS_SET ? load_output(HAS(WIDE), PLACE) : ZERO;
        EACH_ROW {
            bool is_real = is_hermitian && row_of(i) == diagonal;
            T sum = scaled(alpha, sums[i][0]) + scaled(beta, real_if(is_real, old[i]));
            if (IS_SET) store_output(HAS(WIDE), PLACE, real_if(is_real, sum));
            // Moving the next column up lets this loop stay rolled with the sums in registers.
            UNROLL for (int next = 1; next < OWN_COLS; next++) sums[i][next - 1] = sums[i][next];
        }
    }
}
