// C = alpha A B' + beta C for `count` small problems, `chunk` of them to a block.
//
// A thread keeps COLS entries of one row of C in registers. Its neighbours read the same entries of
// A and B soon before or after it, so the L1 cache serves where shared memory would.

KERNEL {
    int rows = int(args.m), threads = rows * int(pieces(args.n, i64(COLS)));
    i64 problem = BLOCK * args.chunk + THREAD / threads;
    if (THREAD / threads >= int(args.chunk) || problem >= args.count) return;
    int row = THREAD % threads % rows, col = THREAD % threads / rows * COLS;
    int cols = int(args.n) - col, depths = int(args.k);
    Array a = of_problem(args.a, problem), b = of_problem(args.b, problem);
    Array c = of_problem(args.c, problem);
    i64 a_at = entry(a, i64(row), i64(0)), b_at = entry(b, i64(col), i64(0));
    i64 c_at = entry(c, i64(row), i64(col));

#define EACH_COL UNROLL for (int j = 0; j < COLS; j++)
    T alpha = args.scalars[0], beta = args.scalars[1], sums[COLS], old[COLS];
    EACH_COL {
        sums[j] = ZERO;
        old[j] = j < cols && !is_zero(beta) ? load(c_at + j * c.cs) : ZERO;
    }
    ROLLED for (; depths > 0; depths -= DEPTH) {
        T left[DEPTH], right[DEPTH][COLS];
        UNROLL for (int at = 0; at < DEPTH; at++) {
            left[at] = at < depths ? load(a_at) : ZERO;
            EACH_COL right[at][j] = at < depths && j < cols ? load(b_at + j * b.rs) : ZERO;
            a_at += a.cs;
            b_at += b.cs;
        }
        UNROLL for (int at = 0; at < DEPTH; at++) EACH_COL {
            sums[j] = add_product(sums[j], conjugate_if(HAS(CONJUGATE_A), left[at]),
                                  conjugate_if(HAS(CONJUGATE_B), right[at][j]));
        }
    }
    EACH_COL if (j < cols) {
        store_scalar(c_at + j * c.cs, scaled(alpha, sums[j]) + scaled(beta, old[j]));
    }
}
