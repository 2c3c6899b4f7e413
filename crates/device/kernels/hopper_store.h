// How the sums of hopper_product.h get into C. A warp has 16 columns. Of each 8 rows of them, a
// lane has two neighbours in one column, and the same two in the column that is 8 further on.

#define SUMS (ROWS / 2)
#define EACH_PAIR(first, rows) \
    UNROLL for (int at = (first) / 2; at < ((first) + (rows)) / 2; at += 2)
#define PAIR_ROW (at / 4 * 8 + LANE % 4 * 2)
#define PAIR_COL (at / 2 % 2 * 8 + LANE / 4)
// On their way out, they pass through padded columns of 256 bytes in shared memory.
#define PIECE_PITCH (256 + 16)
#define PIECE_BYTES (16 * PIECE_PITCH)

#ifdef F16
#define INPUT "f16"
FUNCTION float widened(uint bits) { return from_half(bits); }
#else
#define INPUT "bf16"
FUNCTION float widened(uint bits) { return from_bits(bits << 16); }
#endif

FUNCTION uint narrowed_pair(const float *pair) {
    uint bits;
    asm("cvt.rn." INPUT "x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(pair[1]), "f"(pair[0]));
    return bits;
}

// For any strides.
FUNCTION void store_singly(float sums[SUMS], char *piece, Array c, int rows, int cols, bool is_wide,
                           float beta) {
    ROLLED for (int first = 0; first < rows; first += 32) {
        __syncwarp();
        UNROLL for (int which = 0; which < ROWS; which += 32) {
            if (which == first) EACH_PAIR(which, 32) {
                char *to = piece + PAIR_COL * PIECE_PITCH + (PAIR_ROW - which) * 4;
                *(float2 *)to = {sums[at], sums[at + 1]};
            }
        }
        __syncwarp();
        ROLLED for (int col = 0; col < min(cols, 16) && first + LANE < rows; col += 8) {
            float old[8];
            i64 to = entry(c, first + LANE, col);
            UNROLL for (int j = 0; j < 8; j++) {
                old[j] = col + j < cols && beta != 0 ? load_output(is_wide, to + j * c.cs) : 0;
            }
            UNROLL for (int j = 0; j < 8; j++) {
                float sum = ((float *)(piece + (col + j) * PIECE_PITCH))[LANE] + beta * old[j];
                if (col + j < cols) store_output(is_wide, to + j * c.cs, sum);
            }
        }
    }
}

// Sets the warp's columns, which start at `c`, as far as there are `rows` and `cols`.
FUNCTION void store_sums(float sums[SUMS], char *piece, Array c, int rows, int cols, bool is_wide,
                         float alpha, float beta) {
    UNROLL for (int at = 0; at < SUMS; at++) sums[at] *= alpha;
    if (c.rs != (is_wide ? 4 : 2) || ((c.address | c.cs | rows * c.rs) & 15) != 0) {
        return store_singly(sums, piece, c, rows, cols, is_wide, beta);
    }
#define HAS_PAIR (PAIR_ROW < rows && PAIR_COL < cols)
#define PAIR_IN_C(type) AT(type, c.address + PAIR_COL * c.cs + PAIR_ROW * int(sizeof(type) / 2))
    if (is_wide) {
        if (beta != 0) EACH_PAIR(0, ROWS) {
            float2 old = HAS_PAIR ? PAIR_IN_C(float2) : float2{0, 0};
            sums[at] += beta * old.x, sums[at + 1] += beta * old.y;
        }
        EACH_PAIR(0, ROWS) if (HAS_PAIR) PAIR_IN_C(float2) = {sums[at], sums[at + 1]};
        return;
    }
    if (beta != 0) EACH_PAIR(0, ROWS) {
        uint old = HAS_PAIR ? PAIR_IN_C(uint) : 0;
        sums[at] += beta * widened(old), sums[at + 1] += beta * widened(old >> 16);
    }
    UNROLL for (int first = 0; first < ROWS; first += 128) {
        __syncwarp();
        uint line = slot(piece) + LANE % 16 * PIECE_PITCH;
        UNROLL for (int row = 0; row < 128; row += 16) {
            const float *from = sums + (first + row) / 2;
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                         :: "r"(line + (row + LANE / 16 * 8) * 2), "r"(narrowed_pair(from)),
                            "r"(narrowed_pair(from + 2)), "r"(narrowed_pair(from + 4)),
                            "r"(narrowed_pair(from + 6)) : "memory");
        }
        __syncwarp();
        int row = first + LANE % 16 * 8, own = LANE / 16;
        i64 to = entry(c, row, own);
        uint4 runs[8];
        UNROLL for (int at = 0; at < 8; at++) {
            runs[at] = ((uint4 *)(piece + (own + 2 * at) * PIECE_PITCH))[LANE % 16];
        }
        UNROLL for (int at = 0; at < 8; at++) {
            if (row < rows && own + 2 * at < cols) AT(uint4, to + 2 * at * c.cs) = runs[at];
        }
    }
}
