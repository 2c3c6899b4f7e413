// Solves A X = alpha C in place, for lower triangles A of order m, at most 2^shift, and n columns.
//
// A group of 2^shift threads takes COLS columns of one problem, and each thread keeps one row of
// them in registers. Row by row, the owner divides by the pivot and publishes, and the rows below
// subtract. There are `count` groups to a problem, and `chunk` in all.

// The published rows of the smallest groups, twice, so that a step needs one barrier.
#define PUBLISHED (THREADS / 4 * COLS)
#define EACH_COL UNROLL for (int col = 0; col < COLS; col++)

SHARED(T, solved, 2 * PUBLISHED);

KERNEL {
    int order = int(args.m), row = THREAD & ((1 << args.shift) - 1), group = THREAD >> args.shift;
    i64 index = BLOCK * (THREADS >> args.shift) + group;
    bool has_row = row < order && index < args.chunk;
    i64 problem = least(index, args.chunk - 1) / args.count;
    i64 first = (index - problem * args.count) * COLS;
    Array a = of_problem(args.a, problem), c = of_problem(args.c, problem);
    int cols = has_row ? int(least(args.n - first, i64(COLS))) : 0, before = has_row ? row : 0;
    i64 a_at = entry(a, i64(row), i64(0)), c_at = entry(c, i64(row), first);

    T x[COLS], next[DEPTH], diagonal = ONE;
    EACH_COL x[col] = col < cols ? load(c_at + col * c.cs) : ZERO;
    UNROLL for (int at = 0; at < DEPTH; at++) {
        next[at] = at < before ? load(a_at + at * a.cs) : ZERO;
    }
    if (has_row && !HAS(UNIT)) diagonal = conjugate_if(HAS(CONJUGATE_A), load(a_at + row * a.cs));
    EACH_COL x[col] = scaled(args.scalars[0], x[col]);
    Pivot pivot = pivot_of(diagonal);

    ROLLED for (int start = 0; start < order; start += DEPTH) {
        T factors[DEPTH];
        a_at += DEPTH * a.cs;
        UNROLL for (int at = 0; at < DEPTH; at++) {
            factors[at] = -conjugate_if(HAS(CONJUGATE_A), next[at]);
            if (start + DEPTH + at < before) next[at] = load(a_at + at * a.cs);
        }
        UNROLL for (int at = 0; at < DEPTH; at++) {
            int published = at % 2 * PUBLISHED + group * COLS;
            if (row == start + at) EACH_COL {
                solved[published + col] = x[col] = divided(x[col], pivot);
            }
            barrier();
            if (start + at < before) EACH_COL {
                x[col] = add_product(x[col], factors[at], solved[published + col]);
            }
        }
    }
    EACH_COL if (col < cols) store_scalar(c_at + col * c.cs, x[col]);
}
