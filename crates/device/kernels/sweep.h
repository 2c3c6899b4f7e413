// C = alpha A x + beta C, for an m by k matrix A, or a triangle of it, and the column x of B.
//
// A block sums 2^shift rows over `chunk` columns, and sets its own column of C: with several, they
// are partial sums, which a second launch adds up with UNWEIGHTED, as if x were all ones. Neighbouring
// threads take neighbouring rows, or with ACROSS neighbouring columns, whichever are contiguous.

SHARED(T, sums, THREADS);

KERNEL {
    int rows = 1 << args.shift, lane_shift = THREAD_SHIFT - args.shift, lanes = 1 << lane_shift;
    int lane = HAS(ACROSS) ? THREAD & (lanes - 1) : THREAD >> args.shift;
    int own_row = HAS(ACROSS) ? THREAD >> lane_shift : THREAD & (rows - 1);
    // `count` is the blocks down the matrix.
    i64 part = BLOCK / args.count, row = (BLOCK - part * args.count) * rows + own_row;

    i64 col = part * args.chunk + lane;
    i64 end = row < args.m ? least(args.k, (part + 1) * args.chunk) : i64(0);
    int diagonal = HAS(UNIT) ? 0 : 1;
    if (HAS(LOWER)) end = least(end, row + diagonal);
    // Whole steps keep the lanes aligned.
    if (HAS(UPPER)) col += most(row - diagonal - col + lanes, i64(0)) >> lane_shift << lane_shift;

    T sum = ZERO;
    i64 a_at = entry(args.a, row, col), x_at = args.b.address + col * args.b.rs;
    i64 a_step = lanes * args.a.cs, x_step = lanes * args.b.rs;
    ROLLED for (; col < end; col += lanes * ITEMS) {
        int items = int(least((end - col + lanes - 1) >> lane_shift, i64(ITEMS)));
        T a[ITEMS], x[ITEMS];
        UNROLL for (int item = 0; item < ITEMS; item++) {
            a[item] = x[item] = ZERO;
            if (item < items) a[item] = load(a_at);
            if (item < items && !HAS(UNWEIGHTED)) x[item] = load(x_at);
            a_at += a_step;
            x_at += x_step;
        }
        UNROLL for (int item = 0; item < ITEMS; item++) {
            T factor = conjugate_if(HAS(CONJUGATE_A), a[item]);
            factor = real_if(HAS(HERMITIAN) && col + item * lanes == row, factor);
            T weight = conjugate_if(HAS(CONJUGATE_B), x[item]);
            sum = HAS(UNWEIGHTED) ? sum + factor : add_product(sum, factor, weight);
        }
    }

    int apart = HAS(ACROSS) ? 1 : rows;
    sums[THREAD] = sum;
    ROLLED for (int others = lanes / 2; others > 0; others /= 2) {
        barrier();
        if (lane < others) {
            sum = sum + sums[THREAD + others * apart];
            sums[THREAD] = sum;
        }
    }
    if (lane == 0 && row < args.m) {
        i64 at = entry(args.c, row, part);
        T alpha = args.scalars[0], beta = args.scalars[1];
        sum = scaled(alpha, sum);
        store_scalar(at, is_zero(beta) ? sum : sum + scaled(beta, load(at)));
    }
}
