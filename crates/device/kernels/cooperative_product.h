// C = alpha A B' + beta C on f16 inputs, with Vulkan's cooperative matrices. As in product.h, but
// for general matrices alone.
//
// A tile in shared memory is made of padded lines that run the way that is contiguous in memory, in
// pieces of 8 entries. While one is multiplied, the next is on its way into registers. Fetching
// further ahead gains nothing, as NVIDIA's barriers seem to wait for it.

#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// The device's matrices have M by N sums over K depths, each 8 or 16. A tile has as many depths as
// its shared memory allows.
layout(constant_id = 0) const int M = 16;
layout(constant_id = 1) const int N = 16;
layout(constant_id = 2) const int K = 16;
layout(constant_id = 3) const int LANES = 32;
layout(constant_id = 4) const int DEPTH = 32;

// The subgroups stand in columns of DOWN, and each owns so many of those matrices.
const int SUBGROUPS = THREADS / LANES, DOWN = SUBGROUPS > 8 ? 4 : 2;
const int OWN_ROWS = ROWS / DOWN / M, OWN_COLS = COLS / (SUBGROUPS / DOWN) / N;
#define OWN_ROW (gl_SubgroupID % DOWN * OWN_ROWS * M)
#define OWN_COL (gl_SubgroupID / DOWN * OWN_COLS * N)
#define EACH_ROW UNROLL for (int i = 0; i < OWN_ROWS; i++)
#define EACH_COL UNROLL for (int j = 0; j < OWN_COLS; j++)
#define SUMS coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define ROW_MAJOR gl_CooperativeMatrixLayoutRowMajor
#define COL_MAJOR gl_CooperativeMatrixLayoutColumnMajor

// Tiles are square. These count pieces: of a thread, of a line, and of a tile.
const int PIECES = ROWS * DEPTH / 8 / THREADS, B_START = ROWS * (DEPTH / 8 + 1);
#define LINE(by_rows) ((by_rows ? DEPTH : ROWS) / 8)
#define EACH_PIECE UNROLL for (int at = 0; at < PIECES; at++)
// A thread has the same piece of every so many lines.
#define OWN_PLACE(by_rows) int(gl_LocalInvocationID.x % LINE(by_rows) * 8)
#define OWN_LINE(by_rows, at) \
    (int(gl_LocalInvocationID.x / LINE(by_rows)) + at * THREADS / LINE(by_rows))
#define OWN_SLOT(by_rows, at) (OWN_LINE(by_rows, at) * (LINE(by_rows) + 1) + OWN_PLACE(by_rows) / 8)

shared uvec4 tiles[2 * B_START];
SUMS sums[OWN_ROWS][OWN_COLS];

ALIGNED_ACCESSORS(piece, uvec4, uvec4, 16)

// The part of a factor that is left, of which so many rows are the block's.
struct Factor {
    Array left;
    int rows;
};

bool has_whole_pieces(Factor it, bool by_rows) {
    i64 along = by_rows ? it.left.cs : it.left.rs, across = by_rows ? it.left.rs : it.left.cs;
    return along == 2 && ((it.left.address | across) & 15) == 0 && (by_rows || it.rows % 8 == 0);
}

// Where a thread's pieces are. In place of a row that does not exist it takes the first.
i64 piece_at(Factor it, bool by_rows, int at) {
    int row = by_rows ? OWN_LINE(true, at) : OWN_PLACE(false);
    int depth = by_rows ? OWN_PLACE(true) : OWN_LINE(false, at);
    row = row < it.rows ? row : 0;
    return by_rows ? row * it.left.rs + 2 * depth : 2 * row + depth * it.left.cs;
}

// Stages any tile with so many depths, entry by entry.
void stage_edge(Factor it, bool by_rows, int start, int depths) {
    ROLLED for (int at = 0; at < PIECES; at++) {
        int place = OWN_PLACE(by_rows), line = OWN_LINE(by_rows, at);
        int entries =
            line < (by_rows ? it.rows : depths) ? (by_rows ? depths : it.rows) - place : 0;
        i64 from = entry(it.left, i64(by_rows ? line : place), i64(by_rows ? place : line));
        i64 along = by_rows ? it.left.cs : it.left.rs;
        uint halves[8];
        UNROLL for (int i = 0; i < 8; i++) {
            halves[i] = i < entries ? load_short(from + i * along) : 0u;
        }
        tiles[start + OWN_SLOT(by_rows, at)] =
            uvec4(halves[0], halves[2], halves[4], halves[6]) |
            uvec4(halves[1], halves[3], halves[5], halves[7]) << 16;
    }
}

// Loads the matrix at a row and a depth of a tile. Its layout must be a constant.
#define LOAD(matrix, by_rows, start, row, along_depths, along_rows) \
    if (by_rows) { \
        int pitch = LINE(true) + 1; \
        coopMatLoad(matrix, tiles, start + (row) * pitch + depth / 8, pitch, along_depths); \
    } else { \
        int pitch = LINE(false) + 1; \
        coopMatLoad(matrix, tiles, start + depth * pitch + (row) / 8, pitch, along_rows); \
    }

void multiply(bool a_by_rows, bool b_by_rows, int depth) {
    coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> of_a;
    coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> of_b[OWN_COLS];
    EACH_COL LOAD(of_b[j], b_by_rows, B_START, OWN_COL + j * N, COL_MAJOR, ROW_MAJOR)
    EACH_ROW {
        LOAD(of_a, a_by_rows, 0, OWN_ROW + i * M, ROW_MAJOR, COL_MAJOR)
        EACH_COL sums[i][j] = coopMatMulAdd(of_a, of_b[j], sums[i][j]);
    }
}

#define MOVE_ON \
    a.left.address += DEPTH * a.left.cs, b.left.address += DEPTH * b.left.cs, left -= DEPTH

// Adds the products over so many depths.
void accumulate(Factor a, bool a_by_rows, Factor b, bool b_by_rows, i64 left) {
    if (left >= DEPTH && has_whole_pieces(a, a_by_rows) && has_whole_pieces(b, b_by_rows)) {
        uvec4 next_a[PIECES], next_b[PIECES];
#define FETCH \
    EACH_PIECE next_a[at] = load_piece(a.left.address + piece_at(a, a_by_rows, at)); \
    EACH_PIECE next_b[at] = load_piece(b.left.address + piece_at(b, b_by_rows, at));
        FETCH
        ROLLED do {
            barrier();
            EACH_PIECE tiles[OWN_SLOT(a_by_rows, at)] = next_a[at];
            EACH_PIECE tiles[B_START + OWN_SLOT(b_by_rows, at)] = next_b[at];
            barrier();
            MOVE_ON;
            if (left >= DEPTH) {
                FETCH
            }
            UNROLL for (int depth = 0; depth < DEPTH; depth += K) {
                multiply(a_by_rows, b_by_rows, depth);
            }
        } while (left >= DEPTH);
    }
    ROLLED for (; left > 0; MOVE_ON) {
        int depths = int(least(left, i64(DEPTH)));
        barrier();
        stage_edge(a, a_by_rows, 0, depths);
        stage_edge(b, b_by_rows, B_START, depths);
        barrier();
        ROLLED for (int depth = 0; depth < depths; depth += K) {
            multiply(a_by_rows, b_by_rows, depth);
        }
    }
}

Factor factor(Array a, i64 problem, i64 row, i64 rows) {
    a.address = entry(of_problem(a, problem), row, i64(0));
    return Factor(a, int(least(rows - row, i64(ROWS))));
}

KERNEL {
    Place place = place_of(BLOCK, args.chunk, args.count);
    Factor a = factor(args.a, place.problem, place.row, args.m);
    Factor b = factor(args.b, place.problem, place.col, args.n);
    EACH_ROW EACH_COL sums[i][j] = SUMS(0.0);
    // Each order of the factors has its own loops.
    if (lies_by_rows(args.a) && lies_by_rows(args.b)) accumulate(a, true, b, true, args.k);
    else if (lies_by_rows(args.a)) accumulate(a, true, b, false, args.k);
    else if (lies_by_rows(args.b)) accumulate(a, false, b, true, args.k);
    else accumulate(a, false, b, false, args.k);

    Array c = of_problem(args.c, place.problem);
    c.address = entry(c, place.row, place.col);
    T alpha = args.scalars[0], beta = args.scalars[1];
    // Each subgroup's sums pass through its own part of the shared memory, a matrix at a time.
    uint start = gl_SubgroupID * M * N / 4;
    barrier();
    ROLLED for (int which = 0; which < OWN_ROWS * OWN_COLS; which++) {
        // The sums stay in registers only if their indices are constants.
        EACH_COL EACH_ROW if (which == j * OWN_ROWS + i) {
            coopMatStore(sums[i][j], tiles, start, M / 4, COL_MAJOR);
        }
        subgroupBarrier();
        ROLLED for (uint at = 4 * gl_SubgroupInvocationID; at < M * N; at += 4 * LANES) {
            int row = int(OWN_ROW + which % OWN_ROWS * M + at % M);
            int col = int(OWN_COL + which / OWN_ROWS * N + at / M);
            int rows = col < b.rows ? a.rows - row : 0;
            i64 to = entry(c, i64(row), i64(col));
            vec4 sum = alpha * uintBitsToFloat(tiles[start + at / 4]);
#define EACH_SET UNROLL for (int i = 0; i < 4; i++) if (i < rows)
            if (beta != 0.0) EACH_SET sum[i] += beta * load_output(HAS(WIDE), to + i * c.rs);
            EACH_SET store_output(HAS(WIDE), to + i * c.rs, sum[i]);
        }
        subgroupBarrier();
    }
}
