// Solves A x = alpha c in place in one launch, for a lower triangle A of any order m.
//
// A block takes ROWS rows. It subtracts the columns before its piece of the diagonal as their
// unknowns appear, solves that piece with one warp, and publishes. Blocks draw their places from a
// counter, so each waits only for blocks that are already running.
//
// D starts as zeros: the counter, and then a word of 8 bytes for each 4 bytes of x. A word carries
// its own mark of being ready, so no fence is needed.

#define WORDS (BYTES_scalar / 4)
// The threads along a row, and the entries of a square that each has.
#define SHARERS (THREADS / ROWS)
#define OWN (ROWS / SHARERS)
#define EACH_OWN UNROLL for (int own = 0; own < OWN; own++)

static_assert(ROWS * WORDS <= THREADS && SHARERS == 4 && COLS == 1);

FUNCTION uint word_of(T x, int at) {
    R part = at < BYTES_real / 4 ? re(x) : im(x);
    return BYTES_real == 4 ? bits_of(part) : at % 2 ? __double2hiint(part) : __double2loint(part);
}

KERNEL {
    __shared__ uint place;
    __shared__ T known[2][ROWS], sums[SHARERS][ROWS];
    if (THREAD == 0) place = atomicAdd(&AT(uint, args.d.address), 1u);
    barrier();
    i64 top = i64(place) * ROWS;
    volatile i64 *words = &AT(i64, args.d.address + 8);
    int order = int(least(args.m - top, ROWS));
    Array diagonal = args.a, c = args.c;
    diagonal.address = entry(args.a, top, top);
    c.address = entry(c, top + LANE, 0);
    fetch_triangle(diagonal, order);
    Pivots pivots(diagonal, args.flags, order);
    T x[PARTS][COLS];
    EACH_PART x[part][0] = part * 32 + LANE < order ? load(entry(c, part * 32, 0)) : ZERO;

    bool by_rows = lies_by_rows(args.a);
    int row = by_rows ? THREAD / SHARERS : THREAD % ROWS;
    int sharer = by_rows ? THREAD % SHARERS : THREAD / ROWS;
    i64 a_at = entry(args.a, top + min(row, order - 1), sharer), apart = SHARERS * args.a.cs;
    T next[OWN], sum[4] = {};
    if (top > 0) EACH_OWN next[own] = load(a_at + own * apart);
    ROLLED for (i64 col = 0; col < top; col += ROWS) {
        T factors[OWN], *unknowns = known[col / ROWS % 2];
        a_at += OWN * apart;
        EACH_OWN factors[own] = conjugate_if(HAS(CONJUGATE_A), next[own]);
        if (col + ROWS < top) EACH_OWN next[own] = load(a_at + own * apart);
        if (THREAD < ROWS * WORDS) {
            i64 word;
            while ((word = words[col * WORDS + THREAD]) == 0) {}
            ((uint *)unknowns)[THREAD] = uint(word);
        }
        barrier();
        EACH_OWN {
            sum[own % 4] =
                add_product(sum[own % 4], -factors[own], unknowns[own * SHARERS + sharer]);
        }
    }
    sums[sharer][row] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    await_copies<0>();
    if (__all_sync(~0u, WARP > 0)) return;

    EACH_PART {
        x[part][0] = scaled(args.scalars[0], x[part][0]);
        const T *of_row = &sums[0][part * 32 + LANE];
        x[part][0] =
            x[part][0] + ((of_row[0] + of_row[ROWS]) + (of_row[2 * ROWS] + of_row[3 * ROWS]));
    }
    substitute(x, pivots, args.flags, order);
    EACH_PART if (part * 32 + LANE < order) {
        UNROLL for (int at = 0; at < WORDS; at++) {
            words[(top + part * 32 + LANE) * WORDS + at] = i64(1) << 32 | word_of(x[part][0], at);
        }
        store_scalar(entry(c, part * 32, 0), x[part][0]);
    }
}
