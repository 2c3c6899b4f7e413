// C = alpha A B' + beta C for small problems on the tensor cores, as in product.h.
//
// Each warp takes a tile of its own, and loads its fragments straight from memory: nothing waits at
// a barrier, and the L1 cache serves the warps that share a problem. There are `chunk` tiles down C,
// `count` in a problem and `split` in all. Offsets within a tile fit 32 bits.

struct Direct {
    i64 address;
    int rs, cs, rows, depths;

    __device__ R part(int row, int depth, int which) const {
        int offset = row * rs + depth * cs + which * BYTES_real;
        return row < rows && depth < depths ? load_real(address + offset) : R(0);
    }

    // Sends for all that a tile of `length` rows will need after its first depths, a line for each
    // lane, so that a warp waits for the memory only once.
    __device__ void prefetch(int length) const {
        bool by_rows = abs(rs) > abs(cs);
        int later = depths - DEPTH, own = min(rows, length), step = 128 / BYTES_scalar;
        int lines = by_rows ? own : later, entries = by_rows ? later : own;
        ROLLED for (int line = LANE; line < lines && entries > 0; line += 32) {
            ROLLED for (int at = 0; at < entries - 1 + step; at += step) {
                int along = min(at, entries - 1);
                int offset = (by_rows ? line : along) * rs + (DEPTH + (by_rows ? along : line)) * cs;
                asm volatile("prefetch.global.L2 [%0];" :: "l"(address + offset));
            }
        }
    }
};

FUNCTION Direct direct(Array a, i64 problem, int row, i64 rows, i64 depths) {
    return {entry(of_problem(a, problem), row, 0), int(a.rs), int(a.cs), int(rows) - row,
            int(depths)};
}

KERNEL {
    i64 index = BLOCK * WARPS + WARP, problem = args.count == 1 ? index : index / args.count;
    if (index >= args.split) return;
    uint tile = uint(index - problem * args.count), down = uint(args.chunk);
    int row = tile % down * ROWS, col = tile / down * COLS;
    if (is_outside(args.flags, row, col)) return;

    Direct a = direct(args.a, problem, row, args.m, args.k);
    Direct b = direct(args.b, problem, col, args.n, args.k);
    if (ITEMS == 4) a.prefetch(ROWS), b.prefetch(COLS);
    T sums[OWN_ROWS][OWN_COLS] = {};
    ROLLED for (; a.depths > 0; b.depths = a.depths -= DEPTH) {
        Fragments fragments[DEPTH / STEP];
        UNROLL for (int at = 0; at < DEPTH / STEP; at++) fragments[at].fetch(a, b, at * STEP);
        UNROLL for (int at = 0; at < DEPTH / STEP; at++) {
            multiply(sums, fragments[at], HAS(CONJUGATE_A), HAS(CONJUGATE_B));
        }
        a.address += DEPTH * a.cs;
        b.address += DEPTH * b.cs;
    }
    store_sums(sums, of_problem(args.c, problem), args.flags, row, args.m, col, args.n,
               args.scalars[0], args.scalars[1]);
}
