// A step of an f64 or c64 product on the tensor cores, in tiles of 16 by 8.
//
// A complex product is a real one, in which A and C have a column for each part, and an entry of B
// stands for the 2 by 2 matrix [re im; -im re].

#ifdef COMPLEX
#define PARTS 2
#else
#define PARTS 1
#endif
// A step has so many runs of four real depths. A pipeline of f64 does better with one: its copies
// are spread wider, and it has registers to spare.
#if defined(F64) && defined(STAGES)
#define RUNS 1
#else
#define RUNS 2
#endif
#define STEP (4 * RUNS / PARTS)
#define LINE_PAD 4
#define ROW_PAD (4 / PARTS)
#define TILES_ACROSS (WARP_COLS * PARTS / 8)

// A thread supplies one depth of each run.
struct Fragments {
    R a[RUNS][OWN_ROWS], b[TILES_ACROSS][RUNS];

    __device__ void fetch(Staged of_a, Staged of_b, int first) {
        int member = LANE % 4, group = LANE / 4;
        auto own_a = of_a.parts(row_of(0), member / PARTS, member % PARTS);
        auto own_b = of_b.parts(WARP_COL + group / PARTS, member / PARTS, (member ^ group) % PARTS);
        UNROLL for (int at = 0; at < RUNS; at++) {
            int depth = first + at * 4 / PARTS;
            UNROLL for (int j = 0; j < TILES_ACROSS; j++) b[j][at] = own_b(j * 8 / PARTS, depth);
            UNROLL for (int i = 0; i < OWN_ROWS; i++) a[at][i] = own_a(i * 8, depth);
        }
    }

    // Clears all but the first depths.
    __device__ void keep(int depths) {
        UNROLL for (int at = 0; at < RUNS; at++) if (at * 4 / PARTS + LANE % 4 / PARTS >= depths) {
            UNROLL for (int j = 0; j < TILES_ACROSS; j++) b[j][at] = 0;
            UNROLL for (int i = 0; i < OWN_ROWS; i++) a[at][i] = 0;
        }
    }
};

#define MMA(shape) "mma.sync.aligned." shape ".row.col.f64.f64.f64.f64 "

FUNCTION void multiply(T sums[OWN_ROWS][OWN_COLS], Fragments &of, bool conjugates_a,
                       bool conjugates_b) {
#ifdef COMPLEX
    bool has_second_row = THREAD % 2, has_second_col = LANE / 4 % 2;
    bool negates = (has_second_row && !has_second_col) ^ (has_second_row && conjugates_a) ^
                   (has_second_row != has_second_col && conjugates_b);
    UNROLL for (int j = 0; j < 2 * TILES_ACROSS; j++) {
        of.b[j / 2][j % 2] = negated_if(negates, of.b[j / 2][j % 2]);
    }
#define NEIGHBOURS(i, j) "+d"(sums[i][j].x), "+d"(sums[i][j].y)
#else
#define NEIGHBOURS(i, j) "+d"(sums[i][2 * j]), "+d"(sums[i][2 * j + 1])
#endif
    UNROLL for (int i = 0; i < OWN_ROWS; i += 2) {
        UNROLL for (int j = 0; j < TILES_ACROSS; j++) {
            asm volatile(
#if __CUDA_ARCH__ >= 900 && RUNS == 1
                MMA("m16n8k4") "{%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
#elif __CUDA_ARCH__ >= 900
                MMA("m16n8k8") "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
                MMA("m8n8k4") "{%0, %1}, {%4}, {%8}, {%0, %1};\n"
                MMA("m8n8k4") "{%2, %3}, {%5}, {%8}, {%2, %3};\n"
#if RUNS == 2
                MMA("m8n8k4") "{%0, %1}, {%6}, {%9}, {%0, %1};\n"
                MMA("m8n8k4") "{%2, %3}, {%7}, {%9}, {%2, %3};"
#endif
#endif
                : NEIGHBOURS(i, j), NEIGHBOURS(i + 1, j)
                : "d"(of.a[0][i]), "d"(of.a[0][i + 1]), "d"(of.a[RUNS - 1][i]),
                  "d"(of.a[RUNS - 1][i + 1]), "d"(of.b[j][0]), "d"(of.b[j][RUNS - 1]));
        }
    }
}
