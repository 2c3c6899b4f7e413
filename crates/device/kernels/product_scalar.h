// The sums of a product on any device, with ordinary multiply-adds.

// Shared memory has two stages, each with DEPTH columns of ROWS entries of A, and as many of B's
// transpose. The padding spreads a transposing store over all the banks.
#define PAD (BYTES_scalar == 16 ? 2 : 4)
#define A_PITCH (ROWS + PAD)
#define B_PITCH (COLS + PAD)
#define B_START (DEPTH * A_PITCH)
#define STAGE (DEPTH * (A_PITCH + B_PITCH))

SHARED(T, tiles, 2 * STAGE);

#define A_LOADS (ROWS * DEPTH / THREADS)
#define B_LOADS (COLS * DEPTH / THREADS)
#define EACH_LOAD(factor) UNROLL for (int at = 0; at < factor##_LOADS; at++)

// A thread's share of an operand's tiles: so many entries, equally far apart.
struct Cursor {
    i64 address, apart, advance;
    int row, depth, rows_apart, depths_apart, entries;
};

// Neighbouring threads take entries that are neighbours in memory.
FUNCTION Cursor aim(Array a, int tile_rows, i64 first_row, i64 rows, i64 first_depth) {
    Cursor cursor;
    bool by_rows = lies_by_rows(a);
    cursor.row = by_rows ? THREAD / 4 % 4 + THREAD / (4 * DEPTH) * 4 : THREAD % tile_rows;
    cursor.depth = by_rows ? THREAD % 4 + THREAD / 16 % (DEPTH / 4) * 4 : THREAD / tile_rows;
    cursor.rows_apart = by_rows ? THREADS / DEPTH : 0;
    cursor.depths_apart = by_rows ? 0 : THREADS / tile_rows;
    int left = int(least(rows - first_row, i64(tile_rows))) - cursor.row;
    int share = by_rows ? (left + THREADS / DEPTH - 1) / (THREADS / DEPTH) : DEPTH;
    cursor.entries = left > 0 ? share : 0;
    cursor.address = entry(a, first_row + cursor.row, first_depth + cursor.depth);
    cursor.apart = cursor.rows_apart * a.rs + cursor.depths_apart * a.cs;
    cursor.advance = DEPTH * a.cs;
    return cursor;
}

// How many of a cursor's entries are among the first `depths` of a tile.
FUNCTION int entries_before(Cursor cursor, int depths) {
    int left = depths - cursor.depth;
    if (left <= 0 || cursor.entries == 0) return 0;
    return cursor.depths_apart == 0 ? cursor.entries : (left - 1) / cursor.depths_apart + 1;
}

FUNCTION void multiply(CHANGED T sums[OWN_ROWS][OWN_COLS], int stage) {
    UNROLL for (int depth = 0; depth < DEPTH; depth++) {
        T a[OWN_ROWS], b[OWN_COLS];
        UNROLL for (int i = 0; i < OWN_ROWS; i++) a[i] = tiles[stage + depth * A_PITCH + row_of(i)];
        UNROLL for (int j = 0; j < OWN_COLS; j++) {
            b[j] = tiles[stage + B_START + depth * B_PITCH + col_of(j)];
        }
        UNROLL for (int j = 0; j < OWN_COLS; j++) {
            UNROLL for (int i = 0; i < OWN_ROWS; i++) {
                sums[i][j] = add_product(sums[i][j], a[i], b[j]);
            }
        }
    }
}

// Adds the products over the depths from `begin` to `end`. A is read as a general matrix, unless
// `form` has flags. While one stage is multiplied, the next is fetched into registers.
FUNCTION void accumulate(CHANGED T sums[OWN_ROWS][OWN_COLS], Array a, Array b, uint form,
                         bool conjugates_a, bool conjugates_b, i64 row, i64 rows, i64 col, i64 cols,
                         i64 begin, i64 end) {
    Cursor from_a = aim(a, ROWS, row, rows, begin), from_b = aim(b, COLS, col, cols, begin);
    int a_slot = from_a.depth * A_PITCH + from_a.row;
    int b_slot = from_b.depth * B_PITCH + from_b.row + B_START;
    int a_slots_apart = from_a.depths_apart * A_PITCH + from_a.rows_apart;
    int b_slots_apart = from_b.depths_apart * B_PITCH + from_b.rows_apart;
    // As a multiple, a stage's start is seen to be aligned, and its loads can be joined.
    int side = 1;
    bool is_whole = form == 0u && row + ROWS <= rows && col + COLS <= cols;
    for (i64 depth = begin; depth < end + DEPTH; depth += DEPTH) {
        T next_a[A_LOADS], next_b[B_LOADS];
        // Entries past the last depth are zeros, and those past the last row are never used.
        int a_entries = from_a.entries, b_entries = from_b.entries;
        if (is_whole && depth + DEPTH <= end) {
            EACH_LOAD(A) next_a[at] = load(from_a.address + at * from_a.apart);
            EACH_LOAD(B) next_b[at] = load(from_b.address + at * from_b.apart);
        } else {
            if (depth + DEPTH > end) {
                a_entries = entries_before(from_a, int(end - depth));
                b_entries = entries_before(from_b, int(end - depth));
            }
            EACH_LOAD(A) {
                bool exists = at < a_entries && form == 0u;
                next_a[at] = exists ? load(from_a.address + at * from_a.apart) : ZERO;
            }
            EACH_LOAD(B) {
                next_b[at] = at < b_entries ? load(from_b.address + at * from_b.apart) : ZERO;
            }
        }
        from_a.address += from_a.advance;
        from_b.address += from_b.advance;
#ifdef STRUCTURED
        if (form != 0u) {
            EACH_LOAD(A) {
                i64 i = row + from_a.row + at * from_a.rows_apart;
                i64 j = depth + from_a.depth + at * from_a.depths_apart;
                if (at < a_entries) next_a[at] = structured(a, form, i, j);
            }
        }
#endif

        if (depth > begin) multiply(sums, side * STAGE);

        side ^= 1;
        int stage = side * STAGE;
        EACH_LOAD(A) {
            tiles[stage + a_slot + at * a_slots_apart] = conjugate_if(conjugates_a, next_a[at]);
        }
        EACH_LOAD(B) {
            tiles[stage + b_slot + at * b_slots_apart] = conjugate_if(conjugates_b, next_b[at]);
        }
        barrier();
    }
}
