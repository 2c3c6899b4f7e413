// One pass over the m by n entries of C.
//
//   COPY     C = A, or with FILL the first scalar. The bits are not looked at.
//   COMBINE  C = alpha A + beta B. A matrix whose scalar is zero is not read, unless MULTIPLY.
//   ROTATE   (A, C) is multiplied by the 2 by 2 matrix of the scalars, or with MODIFIED by the one
//            that the five numbers in B describe. SWAP exchanges them instead.
//   UPDATE   C += alpha x yT for the columns x of A and y of B, and with TWO_TERMS beta y xT too.
//
// A block's threads stand in columns of 2^shift. Each takes ITEMS entries: with ACROSS, neighbours
// in a row, so that it reads a transposed operand by whole sectors; else every 2^shift-th of a
// column.

#if defined(COPY) && (defined(F16) || defined(BF16))
#define ITEM uint
#define LOAD(address, conjugates) load_short(address)
#define STORE store_short
#define FILLING bits_of(args.scalars[0])
#else
#define ITEM T
#define LOAD(address, conjugates) conjugate_if(conjugates, load_scalar(address))
#define STORE store_scalar
#define FILLING args.scalars[0]
#endif

KERNEL {
    int tall = 1 << args.shift, wide = THREADS >> args.shift;
    int down = HAS(ACROSS) ? 0 : tall, across = HAS(ACROSS) ? 1 : 0;
    int height = HAS(ACROSS) ? tall : tall * ITEMS, width = HAS(ACROSS) ? wide * ITEMS : wide;
    // `chunk` and `k` are the blocks down a matrix, and in all of one.
    i64 problem = 0, block_row = BLOCK, block_col = 0;
    if (block_row >= args.chunk) {
        problem = block_row / args.k;
        block_col = (block_row - problem * args.k) / args.chunk;
        block_row -= problem * args.k + block_col * args.chunk;
    }
    i64 row = block_row * height + (THREAD & (tall - 1));
    i64 col = block_col * width + (THREAD >> args.shift) * (HAS(ACROSS) ? ITEMS : 1);
    if (row >= args.m || col >= args.n) return;
    i64 left = HAS(ACROSS) ? args.n - col : (args.m - row + tall - 1) >> args.shift;
    int items = int(least(left, i64(ITEMS)));

    Array a = of_problem(args.a, problem), b = of_problem(args.b, problem);
    Array c = of_problem(args.c, problem);
#define PLACE(array, item) \
    (entry(array, row, col) + (item) * (down * array.rs + across * array.cs))
#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)
#define EACH_ITEM ALL_ITEMS if (item < items)
// Some of Vulkan's compilers wait for each load that has a condition of its own.
#define FETCH(to, array, conjugates) \
    if (items == ITEMS) { \
        ALL_ITEMS to[item] = LOAD(PLACE(array, item), conjugates); \
    } else { \
        EACH_ITEM to[item] = LOAD(PLACE(array, item), conjugates); \
    }
    T alpha = args.scalars[0], beta = args.scalars[1];
    // All loads come before the first store, so that they are in flight together.
    ITEM first[ITEMS], second[ITEMS];

#if defined(COPY)
    ALL_ITEMS first[item] = FILLING;
    if (!HAS(FILL)) FETCH(first, a, HAS(CONJUGATE_A))
    EACH_ITEM STORE(PLACE(c, item), first[item]);

#elif defined(COMBINE)
    bool reads_a = HAS(MULTIPLY) || !is_zero(alpha), reads_b = !is_zero(beta);
    ALL_ITEMS first[item] = second[item] = ZERO;
    if (reads_a) FETCH(first, a, HAS(CONJUGATE_A))
    if (reads_b) FETCH(second, b, HAS(CONJUGATE_B))
    EACH_ITEM {
        T term = scaled(alpha, first[item]);
        STORE(PLACE(c, item), reads_b ? term + scaled(beta, second[item]) : term);
    }

#elif defined(ROTATE)
    T h11 = alpha, h12 = beta, h21 = args.scalars[2], h22 = args.scalars[3];
    if (HAS(MODIFIED)) {
        R flag = re(load(b.address));
        if (flag == R(-2)) return;
        h11 = flag == R(0) ? ONE : load(b.address + b.rs);
        h21 = flag > R(0) ? -ONE : load(b.address + 2 * b.rs);
        h12 = flag > R(0) ? ONE : load(b.address + 3 * b.rs);
        h22 = flag == R(0) ? ONE : load(b.address + 4 * b.rs);
    }
    FETCH(first, a, false)
    FETCH(second, c, false)
    EACH_ITEM {
        T x = first[item], y = second[item];
        STORE(PLACE(a, item), HAS(SWAP) ? y : add_product(times(h11, x), h12, y));
        STORE(PLACE(c, item), HAS(SWAP) ? x : add_product(times(h21, x), h22, y));
    }

#elif defined(UPDATE)
#define EACH_STORED_ITEM \
    EACH_ITEM if (is_in_triangle(args.flags, row + item * down, col + item * across))
    EACH_STORED_ITEM {
        i64 i = row + item * down, j = col + item * across;
        bool is_real = HAS(HERMITIAN) && i == j, mirrors = HAS(HERMITIAN);
        T x = LOAD(a.address + i * a.rs, HAS(CONJUGATE_A));
        T y = LOAD(b.address + j * b.rs, HAS(CONJUGATE_B) != mirrors);
        T sum = add_product(real_if(is_real, load(PLACE(c, item))), x, scaled(alpha, y));
        if (HAS(TWO_TERMS)) {
            y = LOAD(b.address + i * b.rs, HAS(CONJUGATE_B));
            x = LOAD(a.address + j * a.rs, HAS(CONJUGATE_A) != mirrors);
            sum = add_product(sum, y, scaled(beta, x));
        }
        first[item] = real_if(is_real, sum);
    }
    EACH_STORED_ITEM STORE(PLACE(c, item), first[item]);
#endif
}
