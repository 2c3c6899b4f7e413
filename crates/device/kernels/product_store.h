// How a tile's sums get into C.

// The columns whose old entries a thread fetches at once. Portable kernels would rather be short.
#ifdef STEP
#define TOGETHER (OWN_ROWS * OWN_COLS * BYTES_scalar <= 256 && OWN_COLS >= 4 ? 4 : 2)
#else
#define TOGETHER 1
#endif

// Whether a tile has no entry in the triangle that the flags name.
FUNCTION bool is_outside(uint flags, i64 row, i64 col) {
    return !is_in_triangle(flags & LOWER, row + ROWS - 1, col) ||
           !is_in_triangle(flags & UPPER, row, col + COLS - 1);
}

// Sets the tile at `row` and `col` to alpha times the sums plus beta times itself, within the
// triangle that the flags name.
FUNCTION void store_sums(CHANGED T sums[OWN_ROWS][OWN_COLS], Array c, uint flags, i64 row, i64 m,
                         i64 col, i64 n, T alpha, T beta) {
    int rows = int(least(m - row, i64(ROWS))), cols = int(least(n - col, i64(COLS)));
    int offset = int(most(least(col - row, i64(ROWS)), i64(-COLS)));
    bool reads = !is_zero(beta), is_wide = (flags & WIDE) != 0u;
    c.address = entry(c, row + row_of(0), col + col_of(0));
    ROLLED for (int first = 0; first < OWN_COLS; first += TOGETHER) {
        // The rows of each column that are set, and the one on the diagonal.
        int top[TOGETHER], bottom[TOGETHER], diagonal[TOGETHER];
        i64 start[TOGETHER];
        T old[OWN_ROWS][TOGETHER];
        UNROLL for (int j = 0; j < TOGETHER; j++) {
            diagonal[j] = col_of(first + j) + offset;
            top[j] = (flags & LOWER) != 0u ? diagonal[j] : 0;
            bottom[j] = (flags & UPPER) != 0u && diagonal[j] < rows ? diagonal[j] + 1 : rows;
            if (col_of(first + j) >= cols) bottom[j] = 0;
            start[j] = entry(c, i64(0), i64(col_of(first + j) - col_of(0)));
        }
#define EACH_SUM \
    UNROLL for (int j = 0; j < TOGETHER; j++) UNROLL for (int i = 0; i < OWN_ROWS; i++)
#define IS_SET (row_of(i) >= top[j] && row_of(i) < bottom[j])
#define PLACE (start[j] + (row_of(i) - row_of(0)) * c.rs)
        EACH_SUM old[i][j] = ZERO;
        if (reads) EACH_SUM old[i][j] = IS_SET ? load_output(is_wide, PLACE) : ZERO;
        EACH_SUM {
            bool is_real = (flags & HERMITIAN) != 0u && row_of(i) == diagonal[j];
            T sum = scaled(alpha, sums[i][j]) + scaled(beta, real_if(is_real, old[i][j]));
            if (IS_SET) store_output(is_wide, PLACE, real_if(is_real, sum));
        }
        // Moving the next columns up lets this loop stay rolled with the sums in registers.
        UNROLL for (int j = TOGETHER; j < OWN_COLS; j++) {
            UNROLL for (int i = 0; i < OWN_ROWS; i++) sums[i][j - TOGETHER] = sums[i][j];
        }
    }
}
