// A step of an f16, bf16 or TF32 product on the tensor cores.

#define LINE_PAD 8
#ifdef TF32
#define STEP 8
#define ROW_PAD 4
#define MMA "m16n8k8.row.col.f32.tf32.tf32.f32"
#else
#define STEP 16
#define ROW_PAD 8
#ifdef F16
#define MMA "m16n8k16.row.col.f32.f16.f16.f32"
#else
#define MMA "m16n8k16.row.col.f32.bf16.bf16.f32"
#endif
#endif

// A warp's fragments of 16 rows of a factor: of its two halves, at the step's two halves.
struct Quarters {
    uint of[2][2];

    // The instruction wants consecutive registers, in A's order or in B's.
    template <bool IS_B>
    __device__ void fetch(Staged tile, int row, int depth) {
#ifdef TF32
        UNROLL for (int at = 0; at < 4; at++) {
            float x = tile.at(row + at % 2 * 8 + LANE / 4, depth + at / 2 * 4 + THREAD % 4);
            asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(of[at % 2][at / 2]) : "f"(x));
        }
#else
        // Each lane names one line of a quarter.
        int first = LANE / 8 % 2 * 8, second = LANE / 16 * 8, line = THREAD % 8;
        uint from = slot(&tile.at(row + (IS_B ? second : first) + (tile.by_rows ? line : 0),
                                    depth + (IS_B ? first : second) + (tile.by_rows ? 0 : line)));
        asm volatile("{ .reg .pred by_rows; setp.ne.s32 by_rows, %5, 0;\n"
                     "@by_rows ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];\n"
                     "@!by_rows ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 "
                     "{%0, %1, %2, %3}, [%4]; }"
                     : "=r"(of[0][0]), "=r"(of[!IS_B][IS_B]), "=r"(of[IS_B][!IS_B]), "=r"(of[1][1])
                     : "r"(from), "r"(int(tile.by_rows)) : "memory");
#endif
    }
};

struct Fragments {
    Quarters a[WARP_ROWS / 16], b[WARP_COLS / 16];

    __device__ void fetch(Staged of_a, Staged of_b, int depth) {
        UNROLL for (int i = 0; i < WARP_ROWS / 16; i++) {
            a[i].fetch<false>(of_a, WARP_ROW + i * 16, depth);
        }
        UNROLL for (int j = 0; j < WARP_COLS / 16; j++) {
            b[j].fetch<true>(of_b, WARP_COL + j * 16, depth);
        }
    }
};

FUNCTION void multiply(T sums[OWN_ROWS][OWN_COLS], const Fragments &from, bool, bool) {
    UNROLL for (int i = 0; i < OWN_ROWS; i += 2) {
        UNROLL for (int j = 0; j < OWN_COLS; j += 2) {
            const uint (*a)[2] = from.a[i / 2].of, *b = from.b[j / 4].of[j / 2 % 2];
            asm volatile("mma.sync.aligned." MMA
                         " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                         : "+f"(sums[i][j]), "+f"(sums[i][j + 1]), "+f"(sums[i + 1][j]),
                           "+f"(sums[i + 1][j + 1])
                         : "r"(a[0][0]), "r"(a[1][0]), "r"(a[0][1]), "r"(a[1][1]), "r"(b[0]),
                           "r"(b[1]));
        }
    }
}
