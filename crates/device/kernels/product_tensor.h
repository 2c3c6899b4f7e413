// The sums of a product on NVIDIA's double-precision tensor cores, from sm_80 on.
//
// The warps stand 2 by 4, each with tiles of 16 by 8 by 4. A lane's two rows of a tile are made
// neighbours, so that one load fetches both.

#define OWN_ROWS (ROWS / 16)
#define OWN_COLS (COLS / 16)
#define LANE_GROUP (THREAD % 32 / 4)
#define WARP_COL (THREAD / 64 * (COLS / 4))

FUNCTION int row_of(int own) {
    return THREAD / 32 % 2 * (ROWS / 2) + own / 2 * 16 + LANE_GROUP * 2 + own % 2;
}
FUNCTION int col_of(int own) { return WARP_COL + own / 2 * 8 + THREAD % 4 * 2 + own % 2; }

FUNCTION void tensor_add(R &c00, R &c01, R &c10, R &c11, R a0, R a1, R b) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(c00), "+d"(c01), "+d"(c10), "+d"(c11)
                 : "d"(a0), "d"(a1), "d"(b));
#else
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};\n"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
                 : "+d"(c00), "+d"(c01), "+d"(c10), "+d"(c11)
                 : "d"(a0), "d"(a1), "d"(b));
#endif
}

// Multiplies four depths of a stage.
FUNCTION void multiply(T sums[OWN_ROWS][OWN_COLS], int stage, int step, bool conjugates_a,
                       bool conjugates_b) {
    int depth = 4 * step + THREAD % 4;
    T a[OWN_ROWS];
    UNROLL for (int i = 0; i < OWN_ROWS; i++) {
        a[i] = conjugate_if(conjugates_a, tiles[stage + depth * A_PITCH + row_of(i)]);
    }
    UNROLL for (int j = 0; j < OWN_COLS; j += 2) {
        T b = tiles[stage + B_START + depth * B_PITCH + WARP_COL + j * 4 + LANE_GROUP];
        b = conjugate_if(conjugates_b, b);
#define ADD(to, from, factor) \
    UNROLL for (int i = 0; i < OWN_ROWS; i += 2) { \
        tensor_add(sums[i][j] to, sums[i][j + 1] to, sums[i + 1][j] to, sums[i + 1][j + 1] to, \
                   a[i] from, a[i + 1] from, factor); \
    }
#ifdef COMPLEX
        ADD(.x, .x, b.x) ADD(.y, .x, b.y) ADD(.x, .y, -b.y) ADD(.y, .y, b.x)
#else
        ADD(, , b)
#endif
    }
}

// Starts to copy an entry into a slot, or a zero unless it `exists`.
FUNCTION void fetch(int slot, i64 address, bool exists) {
    uint target = uint(__cvta_generic_to_shared(tiles)) + slot * BYTES_scalar;
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;"
                 :: "r"(target), "l"(address), "n"(BYTES_scalar), "r"(exists ? BYTES_scalar : 0));
}

// Starts to fetch a thread's entries of a stage, of which `depths` exist, and moves on to the next.
template <int LOADS, int PITCH>
FUNCTION void fetch_share(Cursor &from, int start, i64 depths) {
    int entries = depths < DEPTH ? entries_before(from, int(depths)) : from.entries;
    int slot = start + from.depth * PITCH + from.row;
    i64 address = from.address;
    UNROLL for (int at = 0; at < LOADS; at++) {
        fetch(slot, address, at < entries);
        slot += from.depths_apart * PITCH + from.rows_apart;
        // Opaque, or the compiler keeps every multiple of the distance in registers.
        asm volatile("add.s64 %0, %0, %1;" : "+l"(address) : "l"(from.apart));
    }
    from.address += from.advance;
}

// The same for a stage of a symmetric or triangular A that the diagonal may cross.
FUNCTION void fetch_structured(Array a, uint form, Cursor from, int stage, i64 row, i64 depth,
                               i64 end) {
    int entries = entries_before(from, int(least(end - depth, DEPTH)));
    ROLLED for (int at = 0; at < A_LOADS; at++) {
        int down = from.row + at * from.rows_apart, along = from.depth + at * from.depths_apart;
        int slot = stage + along * A_PITCH + down;
        i64 i = row + down, j = depth + along;
        bool is_stored = is_in_triangle(form, i, j);
        bool is_changed = i == j ? form & (UNIT | HERMITIAN) : !is_stored && form & HERMITIAN;
        if (at < entries && is_changed) {
            tiles[slot] = structured(a, form, i, j);
        } else {
            bool exists = at < entries && (is_stored || form & SYMMETRIC);
            fetch(slot, is_stored ? entry(a, i, j) : entry(a, j, i), exists);
        }
    }
}

// Adds the products over the depths from `begin` to `end`. A is read as a general matrix, unless
// `form` has flags. While one stage is multiplied, the others are on their way.
FUNCTION void accumulate(T sums[OWN_ROWS][OWN_COLS], Array a, Array b, uint form, bool conjugates_a,
                         bool conjugates_b, i64 row, i64 rows, i64 col, i64 cols, i64 begin,
                         i64 end) {
    Cursor from_a = aim(a, ROWS, row, rows, begin), from_b = aim(b, COLS, col, cols, begin);
    auto fetch_a = [&](int stage, i64 left) {
        if (form != 0u) return fetch_structured(a, form, from_a, stage, row, end - left, end);
        fetch_share<A_LOADS, A_PITCH>(from_a, stage, left);
    };
    auto fetch_b = [&](int stage, i64 left) {
        fetch_share<B_LOADS, B_PITCH>(from_b, stage + B_START, left);
        asm volatile("cp.async.commit_group;");
    };
    ROLLED for (int ahead = 0; ahead < STAGES - 1; ahead++) {
        fetch_a(ahead * STAGE, end - begin - ahead * DEPTH);
        fetch_b(ahead * STAGE, end - begin - ahead * DEPTH);
    }
    int stage = 0, spare = (STAGES - 1) * STAGE;
    for (i64 left = end - begin; left > 0; left -= DEPTH) {
        asm volatile("cp.async.wait_group %0;" :: "n"(STAGES - 2) : "memory");
        barrier();
        UNROLL for (int step = 0; step < DEPTH / 4; step++) {
            multiply(sums, stage, step, conjugates_a, conjugates_b);
            if (step == 0) fetch_a(spare, left - (STAGES - 1) * DEPTH);
            if (step == 1) fetch_b(spare, left - (STAGES - 1) * DEPTH);
        }
        spare = stage;
        stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
    }
    asm volatile("cp.async.wait_all;" ::: "memory");
    barrier();
}
