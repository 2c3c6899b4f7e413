// C = alpha A Bᵀ + beta C on f16 inputs, with Vulkan's cooperative matrices.
//
// A workgroup computes a square tile of C, and each subgroup holds a grid of MMA_M by MMA_N
// accumulator matrices. Shared memory has one stage. While that is multiplied, the next k-tile is
// loaded into registers. Prefetching further gains nothing: NVIDIA's barriers seem to wait for it.
//
// A tile in shared memory keeps its factor's order. It is made of lines, which run along the
// dimension that is contiguous in memory. A line is made of 16-byte vectors of 8 entries, and has
// one more vector of padding against bank conflicts.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

#include "common/epilogue.h"
#include "common/tile_order.h"
#include "params/gemm.h"

// The backend sets these for each device: the shape of its matrix multiplication, whose sides are 8
// or 16, its subgroup's size, and the deepest tile that its shared memory holds.
layout(constant_id = 0) const int MMA_M = 16;
layout(constant_id = 1) const int MMA_N = 16;
layout(constant_id = 2) const int MMA_K = 16;
layout(constant_id = 3) const int LANES = 32;
layout(constant_id = 4) const int TILE_K = 32;

// The subgroups form a grid of SUBGROUPS_M rows. Each has MATRICES_M by MATRICES_N accumulators.
const int SUBGROUPS = THREADS / LANES;
const int SUBGROUPS_M = SUBGROUPS > 8 ? 4 : 2;
const int MATRICES_M = TILE_M / SUBGROUPS_M / MMA_M;
const int MATRICES_N = TILE_N / (SUBGROUPS / SUBGROUPS_M) / MMA_N;
uint subgroup_row() { return gl_SubgroupID % SUBGROUPS_M * MATRICES_M * MMA_M; }
uint subgroup_col() { return gl_SubgroupID / SUBGROUPS_M * MATRICES_N * MMA_N; }

#define ALL_MATRIX_ROWS UNROLL for (int i = 0; i < MATRICES_M; i++)
#define ALL_MATRIX_COLS UNROLL for (int j = 0; j < MATRICES_N; j++)
#define ALL_VECTORS UNROLL for (int at = 0; at < THREAD_VECTORS; at++)
#define Accumulator coopmat<float, gl_ScopeSubgroup, MMA_M, MMA_N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLS gl_CooperativeMatrixLayoutColumnMajor

// The vectors of a tile that each thread loads, and where B's tile starts.
const int THREAD_VECTORS = TILE_M * TILE_K / 8 / THREADS;
const int B_START = TILE_M * (TILE_K / 8 + 1);
shared uvec4 tiles[2 * B_START];
Accumulator sums[MATRICES_M][MATRICES_N];

ACCESSORS(vector, uvec4, uvec4, 16)

// A thread has the vector at the same position in each of several evenly spaced lines.
int line_vectors(bool is_row_major) { return (is_row_major ? TILE_K : TILE_M) / 8; }
int own_position(bool is_row_major) {
    return int(gl_LocalInvocationID.x % line_vectors(is_row_major) * 8);
}
int own_line(bool is_row_major, int at) {
    int vectors = line_vectors(is_row_major);
    return int(gl_LocalInvocationID.x / vectors) + at * THREADS / vectors;
}
int own_slot(bool is_row_major, int at) {
    int pitch = line_vectors(is_row_major) + 1;
    return own_line(is_row_major, at) * pitch + own_position(is_row_major) / 8;
}

// The workgroup's rows of a factor, from the next k-tile on.
struct Panel {
    Matrix matrix;
    int rows;
};

Panel panel_of(Matrix a, i64 problem, i64 row, i64 all_rows) {
    a.address = address_of(of_problem(a, problem), row, i64(0));
    return Panel(a, int(min64(all_rows - row, i64(TILE_M))));
}

void advance(inout Panel panel) { panel.matrix.address += TILE_K * panel.matrix.col_stride; }

// Whether the panel can be loaded in aligned vectors.
bool is_vectorisable(Panel panel, bool is_row_major) {
    i64 entry_stride = is_row_major ? panel.matrix.col_stride : panel.matrix.row_stride;
    i64 line_stride = is_row_major ? panel.matrix.row_stride : panel.matrix.col_stride;
    return entry_stride == 2 && ((panel.matrix.address | line_stride) & 15) == 0 &&
           (is_row_major || panel.rows % 8 == 0);
}

// In place of a row that does not exist it loads row 0, whose sums are never stored.
uvec4 load_own_vector(Panel panel, bool is_row_major, int at) {
    int row = is_row_major ? own_line(true, at) : own_position(false);
    int k = is_row_major ? own_position(true) : own_line(false, at);
    row = row < panel.rows ? row : 0;
    i64 offset = is_row_major ? row * panel.matrix.row_stride + 2 * k
                              : 2 * row + k * panel.matrix.col_stride;
    return load_vector(panel.matrix.address + offset);
}

// Copies a tile with any strides and `k_count` values of k to shared memory, entry by entry.
void stage_edge_tile(Panel panel, bool is_row_major, int start, int k_count) {
    ROLLED for (int at = 0; at < THREAD_VECTORS; at++) {
        int position = own_position(is_row_major);
        int line = own_line(is_row_major, at);
        int line_count = is_row_major ? panel.rows : k_count;
        int entries = line < line_count ? (is_row_major ? k_count : panel.rows) - position : 0;
        i64 address = address_of(panel.matrix, i64(is_row_major ? line : position),
                                 i64(is_row_major ? position : line));
        i64 entry_stride = is_row_major ? panel.matrix.col_stride : panel.matrix.row_stride;
        uint halves[8];
        UNROLL for (int i = 0; i < 8; i++) {
            halves[i] = i < entries ? load_u16(address + i * entry_stride) : 0u;
        }
        tiles[start + own_slot(is_row_major, at)] =
            uvec4(halves[0], halves[2], halves[4], halves[6]) |
            uvec4(halves[1], halves[3], halves[5], halves[7]) << 16;
    }
}

// Loads the fragment at (row, k) of the tile at `start`. It is a macro because A's and B's
// fragments have different types, and a layout must be a constant.
#define LOAD_FRAGMENT(fragment, is_row_major, start, row, k, k_major_layout, other_layout) \
    if (is_row_major) { \
        int pitch = line_vectors(true) + 1; \
        coopMatLoad(fragment, tiles, start + (row) * pitch + k / 8, pitch, k_major_layout); \
    } else { \
        int pitch = line_vectors(false) + 1; \
        coopMatLoad(fragment, tiles, start + k * pitch + (row) / 8, pitch, other_layout); \
    }

void multiply_step(bool a_is_row_major, bool b_is_row_major, int k) {
    coopmat<float16_t, gl_ScopeSubgroup, MMA_M, MMA_K, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, MMA_K, MMA_N, gl_MatrixUseB> b[MATRICES_N];
    ALL_MATRIX_COLS {
        uint col = subgroup_col() + j * MMA_N;
        LOAD_FRAGMENT(b[j], b_is_row_major, B_START, col, k, BY_COLS, BY_ROWS)
    }
    ALL_MATRIX_ROWS {
        LOAD_FRAGMENT(a, a_is_row_major, 0, subgroup_row() + i * MMA_M, k, BY_ROWS, BY_COLS)
        ALL_MATRIX_COLS sums[i][j] = coopMatMulAdd(a, b[j], sums[i][j]);
    }
}

// The mainloop: whole, aligned k-tiles first, and then all that is left entry by entry.
void accumulate(Panel a, bool a_is_row_major, Panel b, bool b_is_row_major, i64 k_left) {
    if (k_left >= TILE_K && is_vectorisable(a, a_is_row_major) &&
        is_vectorisable(b, b_is_row_major)) {
        uvec4 next_a[THREAD_VECTORS], next_b[THREAD_VECTORS];
        ALL_VECTORS next_a[at] = load_own_vector(a, a_is_row_major, at);
        ALL_VECTORS next_b[at] = load_own_vector(b, b_is_row_major, at);
        ROLLED do {
            barrier();
            ALL_VECTORS tiles[own_slot(a_is_row_major, at)] = next_a[at];
            ALL_VECTORS tiles[B_START + own_slot(b_is_row_major, at)] = next_b[at];
            barrier();
            advance(a);
            advance(b);
            k_left -= TILE_K;
            if (k_left >= TILE_K) {
                ALL_VECTORS next_a[at] = load_own_vector(a, a_is_row_major, at);
                ALL_VECTORS next_b[at] = load_own_vector(b, b_is_row_major, at);
            }
            UNROLL for (int k = 0; k < TILE_K; k += MMA_K) {
                multiply_step(a_is_row_major, b_is_row_major, k);
            }
        } while (k_left >= TILE_K);
    }
    ROLLED for (; k_left > 0; k_left -= TILE_K) {
        int k_count = int(min64(k_left, i64(TILE_K)));
        barrier();
        stage_edge_tile(a, a_is_row_major, 0, k_count);
        stage_edge_tile(b, b_is_row_major, B_START, k_count);
        barrier();
        ROLLED for (int k = 0; k < k_count; k += MMA_K) {
            multiply_step(a_is_row_major, b_is_row_major, k);
        }
        advance(a);
        advance(b);
    }
}

// A cooperative matrix does not say which lane has which entry. So each subgroup passes its sums
// through its own part of shared memory, one matrix at a time. `c` starts at the tile.
void store_tile(Epilogue epilogue, Matrix c, int tile_rows, int tile_cols) {
    uint start = gl_SubgroupID * MMA_M * MMA_N / 4;
    barrier();
    ROLLED for (int which = 0; which < MATRICES_M * MATRICES_N; which++) {
        // The sums stay in registers only if their indices are constants.
        ALL_MATRIX_COLS ALL_MATRIX_ROWS if (which == j * MATRICES_M + i) {
            coopMatStore(sums[i][j], tiles, start, MMA_M / 4, BY_COLS);
        }
        subgroupBarrier();
        ROLLED for (uint at = 4 * gl_SubgroupInvocationID; at < MMA_M * MMA_N; at += 4 * LANES) {
            int row = int(subgroup_row() + which % MATRICES_M * MMA_M + at % MMA_M);
            int col = int(subgroup_col() + which / MATRICES_M * MMA_N + at / MMA_M);
            int rows_left = col < tile_cols ? tile_rows - row : 0;
            i64 address = address_of(c, i64(row), i64(col));
            vec4 entries = uintBitsToFloat(tiles[start + at / 4]);
            UNROLL for (int i = 0; i < 4; i++) entries[i] = apply_alpha(epilogue, entries[i]);
            if (reads_c(epilogue)) UNROLL for (int i = 0; i < 4; i++) if (i < rows_left) {
                float old = load_output(c.flags, address + i * c.row_stride);
                entries[i] = add_old(epilogue, entries[i], old);
            }
            UNROLL for (int i = 0; i < 4; i++) if (i < rows_left) {
                store_output(c.flags, address + i * c.row_stride, entries[i]);
            }
        }
        subgroupBarrier();
    }
}

KERNEL(GemmParams) {
    TileOrigin tile = origin_of_tile(BLOCK, params.tiles_m, params.tiles_n);
    Panel a = panel_of(params.a, tile.problem, tile.row, params.m);
    Panel b = panel_of(params.b, tile.problem, tile.col, params.n);
    ALL_MATRIX_ROWS ALL_MATRIX_COLS sums[i][j] = Accumulator(0.0);

    // Each pair of orders gets a mainloop of its own, in which they are constants.
    bool a_is_row_major = has(params.a.flags, ROW_MAJOR);
    bool b_is_row_major = has(params.b.flags, ROW_MAJOR);
    if (a_is_row_major && b_is_row_major) accumulate(a, true, b, true, params.k);
    else if (a_is_row_major) accumulate(a, true, b, false, params.k);
    else if (b_is_row_major) accumulate(a, false, b, true, params.k);
    else accumulate(a, false, b, false, params.k);

    Matrix c = of_problem(params.c, tile.problem);
    c.address = address_of(c, tile.row, tile.col);
    store_tile(params.epilogue, c, a.rows, b.rows);
}
