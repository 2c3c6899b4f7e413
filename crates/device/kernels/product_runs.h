// Which sums a thread owns in a product with ordinary multiply-adds. The threads stand in columns
// of 16, and each owns runs of rows and columns that one 16-byte load fetches.

#define THREADS_ACROSS (THREADS / 16)
#define OWN_ROWS (ROWS / 16)
#define OWN_COLS (COLS / THREADS_ACROSS)
#define RUN (16 / BYTES_scalar < OWN_COLS ? 16 / BYTES_scalar : OWN_COLS)

FUNCTION int spread(int thread, int threads, int own) {
    return (own / RUN * threads + thread) * RUN + own % RUN;
}

// 32 neighbouring threads stand 8 by 4, so that they load few distinct entries.
FUNCTION int row_of(int own) { return spread(THREAD % 8 + THREAD / 32 % 2 * 8, 16, own); }
FUNCTION int col_of(int own) {
    return spread(THREAD / 8 % 4 + THREAD / 64 * 4, THREADS_ACROSS, own);
}
