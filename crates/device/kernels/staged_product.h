// C = alpha A B' + beta C for `count` small problems on the tensor cores, as in product.h.
//
// A block copies all of `chunk` problems' factors into shared memory at once, `split` entries
// apart, and its warps then take their tiles. 2^shift warps work on one problem.

SHARED(T, factors, 0);

// A factor in shared memory, in lines that run as they do in memory. Their pitch, as in
// small.rs, spreads a fragment over the banks.
struct Whole {
    T *start;
    int rows, depths, length, pitch;
    bool by_rows;

    __device__ Whole(T *start, Array a, int rows, int depths)
        : start(start), rows(rows), depths(depths), by_rows(lies_by_rows(a)) {
        length = by_rows ? depths : rows;
        pitch = (length + 3) / 8 * 8 + 4;
    }

    __device__ T *end() const { return start + pitch * (by_rows ? rows : depths); }

    // What is from some row on. Reading past its edges stays within the shared memory.
    __device__ Staged from(int row) const {
        return {start + row * (by_rows ? pitch : 1), by_rows ? pitch : 1, by_rows ? 1 : pitch};
    }

    __device__ void fetch(Array a, int thread, int threads) const {
        i64 along = by_rows ? a.cs : a.rs, across = by_rows ? a.rs : a.cs;
        float inverse = __frcp_rn(float(length));
        ROLLED for (int at = thread; at < rows * depths; at += threads) {
            uint line = uint((at + 0.5f) * inverse), place = at - line * length;
            i64 from = a.address + line * across + place * along;
            start_copy<BYTES_scalar>(slot(start + line * pitch + place), from, true);
        }
    }
};

KERNEL {
    int m = int(args.m), n = int(args.n), k = int(args.k), sharers = 1 << args.shift;
    int problems = int(least(args.count - BLOCK * args.chunk, args.chunk));
#define EACH_PROBLEM \
    ROLLED for (int own = WARP >> args.shift; own < problems; own += WARPS >> args.shift)
#define OWN(array) of_problem(array, BLOCK * args.chunk + own)
#define FACTORS Whole a(factors + own * int(args.split), args.a, m, k), b(a.end(), args.b, n, k)
    EACH_PROBLEM {
        FACTORS;
        a.fetch(OWN(args.a), THREAD & (32 * sharers - 1), 32 * sharers);
        b.fetch(OWN(args.b), THREAD & (32 * sharers - 1), 32 * sharers);
    }
    end_group_of_copies();
    await_copies<0>();

    int height = (m + ROWS - 1) / ROWS * ROWS;
    EACH_PROBLEM {
        FACTORS;
        ROLLED for (int row = (WARP & (sharers - 1)) * ROWS, col = 0;; row += sharers * ROWS) {
            ROLLED while (row >= height) row -= height, col += COLS;
            if (col >= n) break;
            T sums[OWN_ROWS][OWN_COLS] = {};
            ROLLED for (int depth = 0; depth < k; depth += STEP) {
                Fragments fragments;
                fragments.fetch(a.from(row), b.from(col), depth);
                if (depth + STEP > k) fragments.keep(k - depth);
                multiply(sums, fragments, HAS(CONJUGATE_A), HAS(CONJUGATE_B));
            }
#define STORE(flags) \
    store_sums(sums, OWN(args.c), flags, row, m, col, n, args.scalars[0], args.scalars[1])
            // Storing is much of the work, and less without a triangle.
            if (HAS(LOWER | UPPER)) STORE(args.flags); else STORE(0u);
        }
    }
}
