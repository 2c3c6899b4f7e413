// The sums of a product on NVIDIA's double-precision tensor cores, from sm_80 on.
//
// The warps stand 2 by 4, each with tiles of 16 by 8 by 8. A stage keeps each operand in the order
// that it has in memory, so that aligned ones arrive 16 bytes at a time, past the L1 cache.

#define OWN_ROWS (ROWS / 16)
#define OWN_COLS (COLS / 16)
#define LANE_GROUP (THREAD % 32 / 4)
#define WARP_COL (THREAD / 64 * (COLS / 4))
// Padded lines put the entries of a tensor core's load in different banks.
#define B_START (ROWS * (DEPTH + 4))
#define STAGE ((ROWS + COLS) * (DEPTH + 4))

SHARED(T, tiles, STAGES * STAGE);

FUNCTION int row_of(int own) { return THREAD / 32 % 2 * (ROWS / 2) + own * 8 + LANE_GROUP; }
FUNCTION int col_of(int own) { return WARP_COL + own / 2 * 8 + THREAD % 4 * 2 + own % 2; }

// `a` is two rows at one depth and then at another, and `b` is at those depths.
FUNCTION void tensor_add(R &c00, R &c01, R &c10, R &c11, R a00, R a10, R a01, R a11, R b0, R b1) {
    asm volatile(
#if __CUDA_ARCH__ >= 900
        "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%8}, {%0, %1};\n"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%8}, {%2, %3};\n"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%6}, {%9}, {%0, %1};\n"
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%7}, {%9}, {%2, %3};"
#endif
        : "+d"(c00), "+d"(c01), "+d"(c10), "+d"(c11)
        : "d"(a00), "d"(a10), "d"(a01), "d"(a11), "d"(b0), "d"(b1));
}

// Starts to copy SIZE bytes into a slot, or zeros if `bytes` is zero.
template <int SIZE>
FUNCTION void fetch(int slot, i64 address, int bytes) {
    uint target = uint(__cvta_generic_to_shared(tiles)) + slot * BYTES_scalar;
    if constexpr (SIZE == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     :: "r"(target), "l"(address), "r"(bytes));
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;"
                     :: "r"(target), "l"(address), "r"(bytes));
    }
}

// A thread's share of the tiles of an operand with LENGTH rows. A tile is made of lines that run
// the contiguous way; the thread has the same place in every so many lines.
template <int LENGTH>
struct Share {
    i64 address, apart, advance;
    // In a stage, the slots from a row to the next and from a depth to the next.
    int row_pitch, depth_pitch;
    int place, line, lines_apart, rows;
    bool by_rows, is_wide, conjugates;

    __device__ Share(Array a, bool conjugates, i64 first_row, i64 all_rows, i64 begin, i64 end)
        : conjugates(conjugates) {
        by_rows = lies_by_rows(a);
        i64 along = by_rows ? a.cs : a.rs, across = by_rows ? a.rs : a.cs;
        address = entry(a, first_row, begin);
        rows = int(least(all_rows - first_row, LENGTH));
        i64 line_bytes = (by_rows ? end - begin : rows) * along;
        is_wide = BYTES_scalar == 8 && along == 8 && ((address | across | line_bytes) & 15) == 0;
        int shift = 31 - __clz(by_rows ? DEPTH : LENGTH) - is_wide;
        place = (THREAD & ((1 << shift) - 1)) << is_wide;
        line = THREAD >> shift;
        lines_apart = THREADS >> shift;
        row_pitch = by_rows ? DEPTH + 4 : 1;
        depth_pitch = by_rows ? 1 : LENGTH + 32 / BYTES_scalar;
        address += place * along + line * across;
        apart = lines_apart * across;
        advance = DEPTH * a.cs;
    }

    template <int SIZE>
    __device__ void fetch_lines(int slot, int slots_apart, int places, int lines) {
        int bytes = places > 0 ? SIZE : 0;
        i64 from = address;
        UNROLL for (int at = 0; at < LENGTH * DEPTH * BYTES_scalar / SIZE / THREADS; at++) {
            fetch<SIZE>(slot + at * slots_apart, from, at * lines_apart < lines ? bytes : 0);
            // Opaque, or the compiler keeps every multiple of the distance in registers.
            asm volatile("add.s64 %0, %0, %1;" : "+l"(from) : "l"(apart));
        }
    }

    // Starts to fetch the next tile, of which `depths` exist.
    __device__ void fetch_tile(int start, int depths) {
        int pitch = by_rows ? row_pitch : depth_pitch, slot = start + line * pitch + place;
        int places = (by_rows ? depths : rows) - place, lines = (by_rows ? rows : depths) - line;
        if (BYTES_scalar == 16 || is_wide) {
            fetch_lines<16>(slot, lines_apart * pitch, places, lines);
        } else {
            fetch_lines<8>(slot, lines_apart * pitch, places, lines);
        }
        address += advance;
    }

    // The same for a symmetric or triangular matrix whose diagonal may cross the tile.
    __device__ void fetch_structured(int start, int depths, Array a, uint form, i64 row,
                                     i64 depth) {
        ROLLED for (int at = THREAD; at < LENGTH * DEPTH; at += THREADS) {
            int down = at % LENGTH, along = at / LENGTH;
            int slot = start + down * row_pitch + along * depth_pitch;
            i64 i = row + down, j = depth + along;
            bool is_inside = down < rows && along < depths, is_stored = is_in_triangle(form, i, j);
            bool is_changed = i == j ? form & (UNIT | HERMITIAN) : !is_stored && form & HERMITIAN;
            if (is_inside && is_changed) {
                tiles[slot] = structured(a, form, i, j);
            } else {
                int bytes = is_inside && (is_stored || form & SYMMETRIC) ? BYTES_scalar : 0;
                fetch<BYTES_scalar>(slot, is_stored ? entry(a, i, j) : entry(a, j, i), bytes);
            }
        }
    }

    __device__ T at(int start, int row, int depth) const {
        return conjugate_if(conjugates, tiles[start + row * row_pitch + depth * depth_pitch]);
    }
};

// Multiplies eight depths of a stage.
FUNCTION void multiply(T sums[OWN_ROWS][OWN_COLS], const Share<ROWS> &of_a, const Share<COLS> &of_b,
                       int stage, int first) {
    int depth = first + THREAD % 4;
    T b[OWN_COLS];
    UNROLL for (int j = 0; j < OWN_COLS; j++) {
        b[j] = of_b.at(stage + B_START, WARP_COL + j / 2 * 8 + LANE_GROUP, depth + j % 2 * 4);
    }
    UNROLL for (int i = 0; i < OWN_ROWS; i += 2) {
        T a[4];
        UNROLL for (int at = 0; at < 4; at++) {
            a[at] = of_a.at(stage, row_of(i + at % 2), depth + at / 2 * 4);
        }
#define ADD(to, from, sign, by) \
    UNROLL for (int j = 0; j < OWN_COLS; j += 2) { \
        tensor_add(sums[i][j] to, sums[i][j + 1] to, sums[i + 1][j] to, sums[i + 1][j + 1] to, \
                   sign a[0] from, sign a[1] from, sign a[2] from, sign a[3] from, \
                   b[j] by, b[j + 1] by); \
    }
#ifdef COMPLEX
        ADD(.x, .x, , .x) ADD(.y, .x, , .y) ADD(.y, .y, , .x) ADD(.x, .y, -, .y)
#else
        ADD(, , , )
#endif
    }
}

// Adds the products over the depths from `begin` to `end`. A is read as a general matrix, unless
// `form` has flags. While one stage is multiplied, the others are on their way.
FUNCTION void accumulate(T sums[OWN_ROWS][OWN_COLS], Array a, Array b, uint form, bool conjugates_a,
                         bool conjugates_b, i64 row, i64 rows, i64 col, i64 cols, i64 begin,
                         i64 end) {
    Share<ROWS> of_a(a, conjugates_a, row, rows, begin, end);
    Share<COLS> of_b(b, conjugates_b, col, cols, begin, end);
    auto fetch_stage = [&](int stage, i64 left) {
        int depths = int(least(left, DEPTH));
        if (form != 0u) {
            of_a.fetch_structured(stage, depths, a, form, row, end - left);
        } else {
            of_a.fetch_tile(stage, depths);
        }
        of_b.fetch_tile(stage + B_START, depths);
        asm volatile("cp.async.commit_group;");
    };
    ROLLED for (int ahead = 0; ahead < STAGES - 1; ahead++) {
        fetch_stage(ahead * STAGE, end - begin - ahead * DEPTH);
    }
    int stage = 0, spare = (STAGES - 1) * STAGE;
    ROLLED for (i64 left = end - begin; left > 0; left -= DEPTH) {
        asm volatile("cp.async.wait_group %0;" :: "n"(STAGES - 2) : "memory");
        barrier();
        // Two warps share each tensor core. If a stage is to spare they fetch at different times,
        // so that one keeps it busy.
        UNROLL for (int first = 0; first < DEPTH; first += 8) {
            bool is_late = STAGES > 2 && THREAD >= 128;
            if (first == (is_late ? DEPTH / 2 : 0)) fetch_stage(spare, left - (STAGES - 1) * DEPTH);
            multiply(sums, of_a, of_b, stage, first);
        }
        spare = stage;
        stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    barrier();
}
