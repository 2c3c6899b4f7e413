// Solves A X = alpha C in place, for a lower triangle A of order m, at most ORDER, and n columns.
//
// Each thread keeps one row of a few columns in registers. Row by row, its owners divide by the
// pivot and publish, and the rows below subtract.

#define OWN_COLS (COLS * ORDER / THREADS)
// Where column `col` of the packed triangle would have its row zero.
#define COLUMN(col) ((col) * (2 * ORDER - 1 - (col)) / 2)

SHARED(T, triangle, ORDER * (ORDER + 1) / 2);
SHARED(T, solved, ORDER * COLS);

KERNEL {
    i64 problem = BLOCK / args.count;
    Array a = of_problem(args.a, problem), c = of_problem(args.c, problem);
    int order = int(args.m), row = THREAD % ORDER, group = THREAD / ORDER;
    i64 first = (BLOCK - problem * args.count) * COLS + group * OWN_COLS;
    int cols = row < order ? int(least(args.n - first, i64(OWN_COLS))) : 0;

    T x[OWN_COLS];
    UNROLL for (int col = 0; col < OWN_COLS; col++) {
        x[col] = col < cols ? load(entry(c, i64(row), first + col)) : ZERO;
    }
    UNROLL for (int turn = 0; turn < ORDER * ORDER / THREADS; turn++) {
        int col = group + turn * (THREADS / ORDER);
        if (row < order && (col < row || (col == row && !HAS(UNIT)))) {
            T stored = load(entry(a, i64(row), i64(col)));
            triangle[COLUMN(col) + row] = conjugate_if(HAS(CONJUGATE_A), stored);
        }
    }
    UNROLL for (int col = 0; col < OWN_COLS; col++) x[col] = scaled(args.scalars[0], x[col]);
    barrier();

    ROLLED for (int step = 0; step < order; step++) {
        int published = step * COLS + group * OWN_COLS;
        if (row == step) {
            UNROLL for (int col = 0; col < OWN_COLS; col++) {
                if (!HAS(UNIT) && col < cols) x[col] = over(x[col], triangle[COLUMN(step) + row]);
                solved[published + col] = x[col];
            }
        }
        barrier();
        if (row > step && row < order) {
            T factor = -triangle[COLUMN(step) + row];
            UNROLL for (int col = 0; col < OWN_COLS; col++) {
                x[col] = add_product(x[col], factor, solved[published + col]);
            }
        }
    }
    UNROLL for (int col = 0; col < OWN_COLS; col++) {
        if (col < cols) store_scalar(entry(c, i64(row), first + col), x[col]);
    }
}
