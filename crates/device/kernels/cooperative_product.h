// C = alpha A B' + beta C on f16 inputs, with Vulkan's cooperative matrices. As in product.h, but
// for general matrices alone.
//
// A tile in shared memory is made of padded lines that run the way that is contiguous in memory, in
// pieces of 8 entries. While one is multiplied, the next is fetched into registers.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// The device's matrices have M by N sums over K depths. Each is 8 or 16.
layout(constant_id = 0) const int M = 16;
layout(constant_id = 1) const int N = 16;
layout(constant_id = 2) const int K = 16;
layout(constant_id = 3) const int LANES = 32;

// The subgroups stand in columns of DOWN, and each owns so many of those matrices.
const int SUBGROUPS = THREADS / LANES, DOWN = SUBGROUPS > 8 ? 4 : 2;
const int OWN_ROWS = ROWS / DOWN / M, OWN_COLS = COLS / (SUBGROUPS / DOWN) / N;
#define SUMS coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define EACH_ROW UNROLL for (int i = 0; i < OWN_ROWS; i++)
#define EACH_COL UNROLL for (int j = 0; j < OWN_COLS; j++)

#define B_START (ROWS * (DEPTH / 8 + 1))
#define PIECES(length) (length * DEPTH / 8 / THREADS)
#define LINES_APART(length, by_rows) (THREADS * 8 / (by_rows ? DEPTH : length))
#define PITCH(length, by_rows) ((by_rows ? DEPTH : length) / 8 + 1)

shared uvec4 tiles[B_START + COLS * (DEPTH / 8 + 1)];
shared float results[SUBGROUPS * M * N];

ALIGNED_ACCESSORS(piece, uvec4, uvec4, 16)

// A thread's share of a factor's tiles: the same piece of every so many lines.
struct Cursor {
    i64 address, along, apart, advance;
    int rows, place, line, lines_apart, slot;
    bool by_rows, is_whole;
};

Cursor aim(Array a, int length, i64 first_row, i64 rows) {
    Cursor it;
    it.by_rows = lies_by_rows(a);
    it.place = (it.by_rows ? THREAD % (DEPTH / 8) : THREAD % (length / 8)) * 8;
    it.line = it.by_rows ? THREAD / (DEPTH / 8) : THREAD / (length / 8);
    it.lines_apart = LINES_APART(length, it.by_rows);
    it.slot = it.line * PITCH(length, it.by_rows) + it.place / 8;
    it.rows = int(least(rows - first_row, i64(length)));
    it.along = it.by_rows ? a.cs : a.rs;
    i64 start = entry(a, first_row, i64(0)), across = it.by_rows ? a.rs : a.cs;
    it.address = start + it.place * it.along + it.line * across;
    it.apart = it.lines_apart * across;
    it.advance = DEPTH * a.cs;
    it.is_whole = it.rows == length && it.along == 2 && ((start | across) & 15) == 0;
    return it;
}

// Any piece of a tile with so many depths, entry by entry.
uvec4 gathered(Cursor it, int piece, int depths) {
    int entries = (it.by_rows ? depths : it.rows) - it.place;
    if (it.line + piece * it.lines_apart >= (it.by_rows ? it.rows : depths)) entries = 0;
    uint halves[8];
    UNROLL for (int at = 0; at < 8; at++) {
        halves[at] = at < entries ? load_short(it.address + piece * it.apart + at * it.along) : 0u;
    }
    return uvec4(halves[0], halves[2], halves[4], halves[6]) |
           uvec4(halves[1], halves[3], halves[5], halves[7]) << 16;
}

#define EACH_PIECE(length) UNROLL for (int at = 0; at < PIECES(length); at++)
#define FETCH(next, it, length) \
    EACH_PIECE(length) { \
        next[at] = is_whole ? load_piece(it.address + at * it.apart) : gathered(it, at, depths); \
    } \
    it.address += it.advance;
#define STAGE(next, it, length, start, by_rows) \
    EACH_PIECE(length) { \
        tiles[start + it.slot + at * LINES_APART(length, by_rows) * PITCH(length, by_rows)] = next[at]; \
    }
// Loads the matrix at a row and a depth of a tile. Its layout must be a constant.
#define LOAD(matrix, by_rows, length, start, row, along_depths, along_rows) \
    if (by_rows) { \
        int pitch = PITCH(length, true); \
        coopMatLoad(matrix, tiles, start + (row) * pitch + depth / 8, pitch, along_depths); \
    } else { \
        int pitch = PITCH(length, false); \
        coopMatLoad(matrix, tiles, start + depth * pitch + (row) / 8, pitch, along_rows); \
    }
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COL_MAJOR gl_CooperativeMatrixLayoutColumnMajor
#define OWN_ROW (gl_SubgroupID % DOWN * OWN_ROWS * M)
#define OWN_COL (gl_SubgroupID / DOWN * OWN_COLS * N)

Cursor from_a, from_b;
SUMS sums[OWN_ROWS][OWN_COLS];

// Adds the products over the next so many depths.
void accumulate(i64 all_depths, bool is_whole, bool a_by_rows, bool b_by_rows) {
    uvec4 next_a[PIECES(ROWS)], next_b[PIECES(COLS)];
    int depths = int(least(all_depths, i64(DEPTH)));
    FETCH(next_a, from_a, ROWS)
    FETCH(next_b, from_b, COLS)
    ROLLED for (i64 left = all_depths - DEPTH; left > -DEPTH; left -= DEPTH) {
        barrier();
        STAGE(next_a, from_a, ROWS, 0, a_by_rows)
        STAGE(next_b, from_b, COLS, B_START, b_by_rows)
        barrier();
        if (left > 0) {
            depths = int(least(left, i64(DEPTH)));
            FETCH(next_a, from_a, ROWS)
            FETCH(next_b, from_b, COLS)
        }
        UNROLL for (int depth = 0; depth < DEPTH; depth += K) {
            coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> of_a;
            coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> of_b[OWN_COLS];
            EACH_COL LOAD(of_b[j], b_by_rows, COLS, B_START, OWN_COL + j * N, COL_MAJOR, ROW_MAJOR)
            EACH_ROW {
                LOAD(of_a, a_by_rows, ROWS, 0, OWN_ROW + i * M, ROW_MAJOR, COL_MAJOR)
                EACH_COL sums[i][j] = coopMatMulAdd(of_a, of_b[j], sums[i][j]);
            }
        }
    }
}

KERNEL {
    Place place = place_of(BLOCK, args.chunk, args.count);
    from_a = aim(of_problem(args.a, place.problem), ROWS, place.row, args.m);
    from_b = aim(of_problem(args.b, place.problem), COLS, place.col, args.n);
    EACH_ROW EACH_COL sums[i][j] = SUMS(0.0);
    // Whole tiles have a loop for each order of the factors, without a branch in it.
    i64 whole = from_a.is_whole && from_b.is_whole ? args.k / DEPTH * DEPTH : i64(0);
    if (whole > 0) {
        if (from_a.by_rows && from_b.by_rows) accumulate(whole, true, true, true);
        else if (from_a.by_rows) accumulate(whole, true, true, false);
        else if (from_b.by_rows) accumulate(whole, true, false, true);
        else accumulate(whole, true, false, false);
    }
    if (whole < args.k) accumulate(args.k - whole, false, from_a.by_rows, from_b.by_rows);

    int subgroup = int(gl_SubgroupID), own_row = int(OWN_ROW), own_col = int(OWN_COL);
    Array c = of_problem(args.c, place.problem);
    c.address = entry(c, place.row, place.col);
    T alpha = args.scalars[0], beta = args.scalars[1];
    ROLLED for (int which = 0; which < OWN_ROWS * OWN_COLS; which++) {
        // The sums stay in registers only if their indices are constants.
        EACH_COL EACH_ROW if (which == j * OWN_ROWS + i) {
            coopMatStore(sums[i][j], results, subgroup * M * N, M, COL_MAJOR);
        }
        subgroupBarrier();
        ROLLED for (int at = int(gl_SubgroupInvocationID); at < M * N; at += LANES) {
            int row = own_row + which % OWN_ROWS * M + at % M;
            int col = own_col + which / OWN_ROWS * N + at / M;
            if (row >= from_a.rows || col >= from_b.rows) continue;
            i64 to = entry(c, i64(row), i64(col));
            T old = beta == 0.0 ? 0.0 : load_output(HAS(WIDE), to);
            store_output(HAS(WIDE), to, alpha * results[subgroup * M * N + at] + beta * old);
        }
        subgroupBarrier();
    }
}
