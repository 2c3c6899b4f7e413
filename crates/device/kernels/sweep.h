// C = alpha A x + beta C, for an m by k matrix A, or a triangle of it, and the column x of B.
//
// A block sums OWN_ROWS times 2^shift rows over `chunk` columns, and sets its own column of C. With
// several, those are partial sums, which a second launch adds up with UNWEIGHTED, as if x were all
// ones. Neighbouring threads take neighbouring rows, or with ACROSS neighbouring columns, whichever
// are contiguous. Each takes several rows, so that few of its loads are of x.
//
// SYMMETRICSWEEP reads a triangle once for its mirror image too: each block also sums down its
// columns, into its own column of D. It takes 32 threads down the rows.

#define OWN_ROWS ROWS
#define EACH_ROW UNROLL for (int i = 0; i < OWN_ROWS; i++)
#define EACH_ITEM UNROLL for (int item = 0; item < ITEMS; item++)

#ifdef SYMMETRICSWEEP
// The sums down a step's columns, a padded line for each, twice, so that a step needs one barrier.
// That is more than the rows' sums need afterwards.
#define STEP_COLS (THREADS / 32 * ITEMS)
SHARED(T, partials, 2 * STEP_COLS * 33);
#else
SHARED(T, partials, OWN_ROWS * THREADS);
#endif

KERNEL {
    int rows = 1 << args.shift, lane_shift = THREAD_SHIFT - args.shift, lanes = 1 << lane_shift;
    int lane = HAS(ACROSS) ? THREAD & (lanes - 1) : THREAD >> args.shift;
    // `count` is the blocks down the matrix.
    i64 part = BLOCK / args.count, top = (BLOCK - part * args.count) * rows * OWN_ROWS;
    i64 row = top + (HAS(ACROSS) ? THREAD >> lane_shift : THREAD & (rows - 1));
    i64 bottom = least(top + rows * OWN_ROWS, args.m);
    i64 begin = most(part * args.chunk, HAS(UPPER) ? top : i64(0));
    i64 end = least((part + 1) * args.chunk, HAS(LOWER) ? bottom : args.k);

    T sums[OWN_ROWS];
    EACH_ROW sums[i] = ZERO;
    i64 a_step = lanes * args.a.cs, x_step = lanes * args.b.rs, apart = rows * args.a.rs;
    i64 a_at = entry(args.a, row, begin + lane), x_at = entry(args.b, begin + lane, i64(0));
    bool is_full = bottom - top == rows * OWN_ROWS && !HAS(UNWEIGHTED);
#ifdef SYMMETRICSWEEP
    // Conjugated as the mirror image is, relative to what is stored.
    bool flips = HAS(CONJUGATE_A) != HAS(HERMITIAN);
    T weights[OWN_ROWS];
    EACH_ROW {
        T weight = row + i * rows < bottom ? load(entry(args.b, row + i * rows, i64(0))) : ZERO;
        weights[i] = conjugate_if(HAS(CONJUGATE_B), weight);
    }
    i64 mirror = entry(args.d, i64(0), BLOCK - part * args.count);
    i64 last = least((part + 1) * args.chunk, args.k);
    for (i64 col = part * args.chunk + THREAD; col < last; col += THREADS) {
        if (col < begin || col >= end) store_scalar(mirror + col * BYTES_scalar, ZERO);
    }
    int lines = 0;
#define ADD_MIRRORED(condition) \
    if (condition) \
        down[item] = add_product(down[item], conjugate_if(flips, a[item][i]), weights[i]);
#else
#define ADD_MIRRORED(condition)
#endif
    ROLLED for (i64 col = begin; col < end; col += lanes * ITEMS) {
        T a[ITEMS][OWN_ROWS], x[ITEMS], down[ITEMS];
        EACH_ITEM down[item] = ZERO;
        i64 next = col + lanes * ITEMS;
        if (is_full && next <= end && (!HAS(LOWER | UPPER) || next <= top || col >= bottom)) {
            EACH_ITEM {
                EACH_ROW a[item][i] = load(a_at + item * a_step + i * apart);
                x[item] = conjugate_if(HAS(CONJUGATE_B), load(x_at + item * x_step));
            }
            EACH_ITEM EACH_ROW {
                sums[i] = add_product(sums[i], conjugate_if(HAS(CONJUGATE_A), a[item][i]), x[item]);
                ADD_MIRRORED(true)
            }
        } else {
            // At an edge or the diagonal. BEYOND is an entry's column less its row.
            int cols_left = int(least(end - col - lane, i64(lanes * ITEMS)));
            int rows_left = int(bottom - row), margin = HAS(UNIT) ? 1 : 0;
            int first = int(most(least(col + lane - row, i64(1 << 20)), i64(-(1 << 20))));
#define BEYOND (first + item * lanes - i * rows)
#define EXISTS (item * lanes < cols_left && i * rows < rows_left && \
                (!HAS(LOWER) || BEYOND <= -margin) && (!HAS(UPPER) || BEYOND >= margin))
            EACH_ITEM {
                EACH_ROW a[item][i] = EXISTS ? load(a_at + item * a_step + i * apart) : ZERO;
                bool has_weight = item * lanes < cols_left && !HAS(UNWEIGHTED);
                x[item] = has_weight ? load(x_at + item * x_step) : ZERO;
            }
            EACH_ITEM EACH_ROW {
                T factor = conjugate_if(HAS(CONJUGATE_A), a[item][i]);
                factor = real_if(HAS(HERMITIAN) && BEYOND == 0, factor);
                T weight = conjugate_if(HAS(CONJUGATE_B), x[item]);
                T sum = HAS(UNWEIGHTED) ? sums[i] + factor : add_product(sums[i], factor, weight);
                sums[i] = EXISTS ? sum : sums[i];
                ADD_MIRRORED(EXISTS && BEYOND != 0)
            }
        }
        a_at += ITEMS * a_step;
        x_at += ITEMS * x_step;
#ifdef SYMMETRICSWEEP
        EACH_ITEM partials[lines + (lane + item * lanes) * 33 + THREAD % 32] = down[item];
        barrier();
        if (THREAD < STEP_COLS && col + THREAD < end) {
            T sum = ZERO;
            UNROLL for (int at = 0; at < 32; at++) sum = sum + partials[lines + THREAD * 33 + at];
            store_scalar(mirror + (col + THREAD) * BYTES_scalar, sum);
        }
        lines = STEP_COLS * 33 - lines;
#endif
    }
    barrier();

    int lanes_apart = HAS(ACROSS) ? 1 : rows;
    EACH_ROW partials[i * THREADS + THREAD] = sums[i];
    ROLLED for (int others = lanes / 2; others > 0; others /= 2) {
        barrier();
        if (lane < others) EACH_ROW {
            sums[i] = sums[i] + partials[i * THREADS + THREAD + others * lanes_apart];
            partials[i * THREADS + THREAD] = sums[i];
        }
    }
    T alpha = args.scalars[0], beta = args.scalars[1];
    EACH_ROW if (lane == 0 && row + i * rows < bottom) {
        i64 at = entry(args.c, row + i * rows, part);
        T sum = scaled(alpha, sums[i]);
        store_scalar(at, is_zero(beta) ? sum : sum + scaled(beta, load(at)));
    }
}
