// A lower triangle of order up to ROWS in shared memory, with which a warp solves by itself.
//
// It is kept as squares of 32 by 32, in padded columns. A lane owns one row of each 32.

#define PARTS (ROWS / 32)
#define EACH_PART UNROLL for (int part = 0; part < PARTS; part++)
#define EACH_COL UNROLL for (int col = 0; col < COLS; col++)

static_assert(PARTS * (PARTS + 1) / 2 * 32 * 33 * sizeof(T) <= SHARED_BYTES);
SHARED(T, squares, 0);

FUNCTION T &in_square(int down, int across, int row, int col) {
    return squares[((down * (down + 1) / 2 + across) * 32 + col) * 33 + row];
}

// The whole block starts to fetch what is below the diagonal.
FUNCTION void fetch_triangle(Array a, int order) {
    bool by_rows = lies_by_rows(a);
    ROLLED for (int down = 0; down * 32 < order; down++) {
        ROLLED for (int across = 0; across <= down; across++) {
            UNROLL for (int line = 0; line < 32; line += WARPS) {
                int row = by_rows ? line + WARP : LANE, col = by_rows ? LANE : line + WARP;
                int i = down * 32 + row, j = across * 32 + col;
                start_copy<sizeof(T)>(slot(&in_square(down, across, row, col)), entry(a, i, j),
                                      j < i && i < order);
            }
        }
    }
    end_group_of_copies();
}

struct Pivots {
    Pivot of[PARTS];

    __device__ Pivots(Array a, uint flags, int order) {
        T diagonal[PARTS];
        EACH_PART {
            int row = part * 32 + LANE;
            diagonal[part] = row < order && !(flags & UNIT) ? load(entry(a, row, row)) : ONE;
        }
        EACH_PART of[part] = pivot_of(conjugate_if(flags & CONJUGATE_A, diagonal[part]));
    }
};

// Solves for COLS columns in place. Row by row, the owner divides and the rows below subtract.
FUNCTION void substitute(T x[PARTS][COLS], const Pivots &pivots, uint flags, int order) {
    EACH_PART if (part * 32 < order) {
        _Pragma("unroll 8") for (int step = 0; step < 32; step++) {
            T solved[COLS];
            EACH_COL solved[col] = from_lane(divided(x[part][col], pivots.of[part]), step);
            UNROLL for (int below = part; below < PARTS; below++) {
                T factor = -conjugate_if(flags & CONJUGATE_A, in_square(below, part, LANE, step));
                EACH_COL {
                    T rest = add_product(x[below][col], factor, solved[col]);
                    x[below][col] = chosen(below > part || LANE > step, rest, x[below][col]);
                }
            }
        }
        EACH_COL x[part][col] = divided(x[part][col], pivots.of[part]);
    }
}
