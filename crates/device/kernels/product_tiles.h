// How a product's operands reach shared memory, which has STAGES stages, each with DEPTH columns of ROWS entries of A, and as
// many of B's transpose. The padding spreads a transposing store, and a tensor core's load, over
// all the banks.

#define PAD (BYTES_scalar == 16 ? 2 : 4)
#define A_PITCH (ROWS + PAD)
#define B_PITCH (COLS + PAD)
#define B_START (DEPTH * A_PITCH)
#define STAGE (DEPTH * (A_PITCH + B_PITCH))

SHARED(T, tiles, STAGES * STAGE);

#define A_LOADS (ROWS * DEPTH / THREADS)
#define B_LOADS (COLS * DEPTH / THREADS)

// A thread's share of an operand's tiles: so many entries, equally far apart.
struct Cursor {
    i64 address, apart, advance;
    int row, depth, rows_apart, depths_apart, entries;
};

// Neighbouring threads take entries that are neighbours in memory.
FUNCTION Cursor aim(Array a, int tile_rows, i64 first_row, i64 rows, i64 first_depth) {
    Cursor cursor;
    bool by_rows = most(a.rs, -a.rs) > most(a.cs, -a.cs);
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

FUNCTION Array transposed(Array a) {
    Array other = a;
    other.rs = a.cs;
    other.cs = a.rs;
    return other;
}

// Any entry of a symmetric or triangular matrix.
FUNCTION T structured(Array a, uint flags, i64 row, i64 col) {
    bool is_stored = is_in_triangle(flags, row, col), is_hermitian = (flags & HERMITIAN) != 0u;
    if (row == col && (flags & UNIT) != 0u) return ONE;
    if (!is_stored && (flags & TRIANGULAR) != 0u) return ZERO;
    T stored = load(is_stored ? entry(a, row, col) : entry(a, col, row));
    return real_if(is_hermitian && row == col, conjugate_if(is_hermitian && !is_stored, stored));
}
