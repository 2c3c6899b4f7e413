// C = alpha S + beta C, where S is the sum of k matrices, in order: the m by n matrix A and those
// that follow it at its spacing. The flags are those of a general product.

KERNEL {
    i64 index = BLOCK * THREADS + THREAD, col = index / args.m, row = index - col * args.m;
    if (col >= args.n || !is_in_triangle(args.flags, row, col)) return;
    i64 at = entry(args.a, row, col);
    T sum = ZERO;
    ROLLED for (int left = int(args.k); left > 0; left -= ITEMS) {
        T terms[ITEMS];
        UNROLL for (int item = 0; item < ITEMS; item++) {
            terms[item] = item < left ? load_scalar(at + item * args.a.spacing) : ZERO;
        }
        UNROLL for (int item = 0; item < ITEMS; item++) sum = sum + terms[item];
        at += ITEMS * args.a.spacing;
    }
    T alpha = args.scalars[0], beta = args.scalars[1];
    bool is_real = HAS(HERMITIAN) && row == col;
    T old = is_zero(beta) ? ZERO : load_output(HAS(WIDE), entry(args.c, row, col));
    sum = scaled(alpha, sum) + scaled(beta, real_if(is_real, old));
    store_output(HAS(WIDE), entry(args.c, row, col), real_if(is_real, sum));
}
