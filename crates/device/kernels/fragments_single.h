// A step of an f32 or c32 product, with ordinary multiply-adds.

#define STEP 1
#define LINE_PAD RUN

struct __attribute__((aligned(16))) Run {
    T entries[RUN];
};

struct Fragments {
    Run a[OWN_ROWS / RUN], b[OWN_COLS / RUN];

    __device__ void fetch(Staged of_a, Staged of_b, int depth) {
        const T *rows = &of_a.at(row_of(0), 0), *cols = &of_b.at(col_of(0), 0);
        UNROLL for (int i = 0; i < OWN_ROWS / RUN; i++) {
            a[i] = (const Run &)rows[i * 16 * RUN + depth * of_a.depth_pitch];
        }
        UNROLL for (int j = 0; j < OWN_COLS / RUN; j++) {
            b[j] = (const Run &)cols[j * THREADS_ACROSS * RUN + depth * of_b.depth_pitch];
        }
    }
};

FUNCTION void multiply(T sums[OWN_ROWS][OWN_COLS], Fragments &of, bool conjugates_a,
                       bool conjugates_b) {
#define A(i) of.a[(i) / RUN].entries[(i) % RUN]
#define B(j) of.b[(j) / RUN].entries[(j) % RUN]
#ifdef COMPLEX
    UNROLL for (int i = 0; i < OWN_ROWS; i++) A(i).y = negated_if(conjugates_a, A(i).y);
    UNROLL for (int j = 0; j < OWN_COLS; j++) B(j).y = negated_if(conjugates_b, B(j).y);
#endif
    UNROLL for (int j = 0; j < OWN_COLS; j++) {
        // Back and forth, so that each instruction has an operand in common with the last.
#define EACH_ROW_IN_TURN \
    UNROLL for (int at = 0, i = j % 2 ? OWN_ROWS - 1 : 0; at < OWN_ROWS; at++, i += j % 2 ? -1 : 1)
#ifdef COMPLEX
        EACH_ROW_IN_TURN {
            sums[i][j].x = fused(A(i).x, B(j).x, sums[i][j].x);
            sums[i][j].y = fused(A(i).y, B(j).x, sums[i][j].y);
        }
        EACH_ROW_IN_TURN {
            sums[i][j].x = fused(-A(i).y, B(j).y, sums[i][j].x);
            sums[i][j].y = fused(A(i).x, B(j).y, sums[i][j].y);
        }
#else
        EACH_ROW_IN_TURN sums[i][j] = fused(A(i), B(j), sums[i][j]);
#endif
    }
}
