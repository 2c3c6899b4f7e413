// C = alpha A Bᵀ + beta C on f16 or bf16 inputs, with Vulkan's cooperative matrices.
//
// A workgroup computes a tile of C, or one split of it, and each subgroup holds a grid of MMA_M by
// MMA_N accumulator matrices. Shared memory has one stage. While that is multiplied, the next k-tile is
// loaded into registers. Prefetching further gains nothing: NVIDIA's barriers seem to wait for it.
//
// A tile in shared memory keeps its factor's order. It is made of lines, which run along the
// dimension that is contiguous in memory. A line is made of 16-byte vectors of 8 entries, and has
// one more vector of padding against bank conflicts.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#ifdef BF16
#extension GL_EXT_bfloat16 : require
#define Input bfloat16_t
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Input float16_t
#endif

#include "common/epilogue.h"
#include "common/split_k.h"
#include "common/work.h"

// The backend sets these for each device: the shape of its matrix multiplication, whose sides are 8
// or 16, and its subgroup's size.
layout(constant_id = 0) const int MMA_M = 16;
layout(constant_id = 1) const int MMA_N = 16;
layout(constant_id = 2) const int MMA_K = 16;
layout(constant_id = 3) const int LANES = 32;

// The subgroups form a grid of SUBGROUPS_M rows. Each has MATRICES_M by MATRICES_N accumulators.
const int SUBGROUPS = THREADS / LANES;
const int WANTED_M = SUBGROUPS / (TILE_N < TILE_M ? 2 : 4);
const int SUBGROUPS_M = WANTED_M < TILE_M / MMA_M ? WANTED_M : TILE_M / MMA_M;
const int SUBGROUPS_N = SUBGROUPS / SUBGROUPS_M;
const int MATRICES_M = TILE_M / SUBGROUPS_M / MMA_M;
const int MATRICES_N = TILE_N / SUBGROUPS_N / MMA_N;
uint subgroup_row() { return gl_SubgroupID % SUBGROUPS_M * MATRICES_M * MMA_M; }
uint subgroup_col() { return gl_SubgroupID / SUBGROUPS_M * MATRICES_N * MMA_N; }

#define ALL_MATRIX_ROWS UNROLL for (int i = 0; i < MATRICES_M; i++)
#define ALL_MATRIX_COLS UNROLL for (int j = 0; j < MATRICES_N; j++)
#define ALL_A_VECTORS UNROLL for (int at = 0; at < TILE_M * TILE_K / 8 / THREADS; at++)
#define ALL_B_VECTORS UNROLL for (int at = 0; at < TILE_N * TILE_K / 8 / THREADS; at++)
#define Accumulator coopmat<float, gl_ScopeSubgroup, MMA_M, MMA_N, gl_MatrixUseAccumulator>
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLS gl_CooperativeMatrixLayoutColumnMajor

// The vectors that a tile of `rows` takes in either order, and where B's tile starts.
#define TILE_VECTORS(rows) (rows * TILE_K / 8 + (rows > TILE_K ? rows : TILE_K))
const int B_START = TILE_VECTORS(TILE_M);
shared uvec4 tiles[B_START + TILE_VECTORS(TILE_N)];
Accumulator sums[MATRICES_M][MATRICES_N];

ACCESSORS(word_pair, uvec2, uvec2, 8)

// A factor's tile in shared memory. All three are constants in each mainloop.
struct SharedTile {
    int start, rows;
    bool is_row_major;
};

// A thread has the vector at the same position in each of several evenly spaced lines.
int line_vectors(SharedTile tile) { return (tile.is_row_major ? TILE_K : tile.rows) / 8; }
int own_position(SharedTile tile) { return int(gl_LocalInvocationID.x % line_vectors(tile) * 8); }
int own_line(SharedTile tile, int at) {
    return int(gl_LocalInvocationID.x / line_vectors(tile)) + at * THREADS / line_vectors(tile);
}
int own_slot(SharedTile tile, int at) {
    return tile.start + own_line(tile, at) * (line_vectors(tile) + 1) + own_position(tile) / 8;
}

// The workgroup's rows of a factor, from the next k-tile on.
struct Panel {
    Matrix matrix;
    int rows;
};

Panel panel_of(Matrix a, Work work, i64 row, i64 all_rows, int tile_rows) {
    a.address = address_of(of_problem(a, work.problem), row, work.k_begin);
    return Panel(a, int(min64(all_rows - row, i64(tile_rows))));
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
uvec4 load_own_vector(Panel panel, SharedTile tile, int at) {
    int row = tile.is_row_major ? own_line(tile, at) : own_position(tile);
    int k = tile.is_row_major ? own_position(tile) : own_line(tile, at);
    row = row < panel.rows ? row : 0;
    i64 offset = tile.is_row_major ? row * panel.matrix.row_stride + 2 * k
                                   : 2 * row + k * panel.matrix.col_stride;
    return load_words(panel.matrix.address + offset);
}

// Copies a tile with any strides and `k_count` values of k to shared memory, entry by entry.
void stage_edge_tile(Panel panel, SharedTile tile, int k_count) {
    bool is_row_major = tile.is_row_major;
    ROLLED for (int at = 0; at < tile.rows * TILE_K / 8 / THREADS; at++) {
        int position = own_position(tile);
        int line = own_line(tile, at);
        int line_count = is_row_major ? panel.rows : k_count;
        int entries = line < line_count ? (is_row_major ? k_count : panel.rows) - position : 0;
        i64 address = address_of(panel.matrix, i64(is_row_major ? line : position),
                                 i64(is_row_major ? position : line));
        i64 entry_stride = is_row_major ? panel.matrix.col_stride : panel.matrix.row_stride;
        uvec4 words = uvec4(0u);
        if (entries >= 8 && entry_stride == 2 && (address & 15) == 0) {
            words = load_words(address);
        } else if (entries > 0) {
            // Entries past the end are loaded from the last, so that no load has a condition.
            uint halves[8];
            UNROLL for (int i = 0; i < 8; i++) {
                halves[i] = load_u16(address + min(i, entries - 1) * entry_stride);
            }
            UNROLL for (int i = 0; i < 8; i++) {
                words[i / 2] |= (i < entries ? halves[i] : 0u) << i % 2 * 16;
            }
        }
        tiles[own_slot(tile, at)] = words;
    }
}

// Loads the fragment at (row, k) of a tile. It is a macro because A's and B's fragments have
// different types, and a layout must be a constant.
#define LOAD_FRAGMENT(fragment, tile, row, k, k_major_layout, other_layout) { \
    int pitch = line_vectors(tile) + 1; \
    if (tile.is_row_major) { \
        coopMatLoad(fragment, tiles, tile.start + (row) * pitch + k / 8, pitch, k_major_layout); \
    } else { \
        coopMatLoad(fragment, tiles, tile.start + k * pitch + (row) / 8, pitch, other_layout); \
    } \
}

void multiply_step(SharedTile a_tile, SharedTile b_tile, int k) {
    coopmat<Input, gl_ScopeSubgroup, MMA_M, MMA_K, gl_MatrixUseA> a;
    coopmat<Input, gl_ScopeSubgroup, MMA_K, MMA_N, gl_MatrixUseB> b[MATRICES_N];
    ALL_MATRIX_COLS LOAD_FRAGMENT(b[j], b_tile, subgroup_col() + j * MMA_N, k, BY_COLS, BY_ROWS)
    ALL_MATRIX_ROWS {
        LOAD_FRAGMENT(a, a_tile, subgroup_row() + i * MMA_M, k, BY_ROWS, BY_COLS)
        ALL_MATRIX_COLS sums[i][j] = coopMatMulAdd(a, b[j], sums[i][j]);
    }
}

// The mainloop: whole, aligned k-tiles first, and then all that is left with a test for each vector.
void accumulate(Panel a, bool a_is_row_major, Panel b, bool b_is_row_major, i64 k_left) {
    SharedTile a_tile = SharedTile(0, TILE_M, a_is_row_major);
    SharedTile b_tile = SharedTile(B_START, TILE_N, b_is_row_major);
    if (k_left >= TILE_K && is_vectorisable(a, a_is_row_major) &&
        is_vectorisable(b, b_is_row_major)) {
        uvec4 next_a[TILE_M * TILE_K / 8 / THREADS], next_b[TILE_N * TILE_K / 8 / THREADS];
        ALL_A_VECTORS next_a[at] = load_own_vector(a, a_tile, at);
        ALL_B_VECTORS next_b[at] = load_own_vector(b, b_tile, at);
        ROLLED do {
            barrier();
            ALL_A_VECTORS tiles[own_slot(a_tile, at)] = next_a[at];
            ALL_B_VECTORS tiles[own_slot(b_tile, at)] = next_b[at];
            barrier();
            advance(a);
            advance(b);
            k_left -= TILE_K;
            if (k_left >= TILE_K) {
                ALL_A_VECTORS next_a[at] = load_own_vector(a, a_tile, at);
                ALL_B_VECTORS next_b[at] = load_own_vector(b, b_tile, at);
            }
            UNROLL for (int k = 0; k < TILE_K; k += MMA_K) multiply_step(a_tile, b_tile, k);
        } while (k_left >= TILE_K);
    }
    ROLLED for (; k_left > 0; k_left -= TILE_K) {
        int k_count = int(min64(k_left, i64(TILE_K)));
        barrier();
        stage_edge_tile(a, a_tile, k_count);
        stage_edge_tile(b, b_tile, k_count);
        barrier();
        ROLLED for (int k = 0; k < k_count; k += MMA_K) multiply_step(a_tile, b_tile, k);
        advance(a);
        advance(b);
    }
}

// Returns false if another workgroup will finish the tile. Otherwise the sums are now those of all
// of k. See common/split_k.h.
bool add_splits(Schedule schedule, Item item) {
    const int LANE_SUMS = MMA_M * MMA_N / LANES;
#define ALL_SUMS ALL_MATRIX_COLS ALL_MATRIX_ROWS UNROLL for (int at = 0; at < LANE_SUMS; at++)
#define SUM_OFFSET (((j * MATRICES_M + i) * LANE_SUMS + at) * SUM_STRIDE)
    // Nothing promises that a thread has the same place among the subgroups in every workgroup.
    int place = int(gl_SubgroupID * LANES + gl_SubgroupInvocationID);
    i64 address = first_partial(schedule, item) + (place - THREAD) * SCALAR_BYTES;
    ALL_SUMS store_coherent(address + item.split * SPLIT_BYTES + SUM_OFFSET, sums[i][j][at]);
    if (!is_last_split(schedule, item)) return false;

    ALL_MATRIX_ROWS ALL_MATRIX_COLS sums[i][j] = Accumulator(0.0);
    ROLLED for (int split = 0; split < item.splits; split++) {
        ALL_SUMS sums[i][j][at] += load_coherent(address + split * SPLIT_BYTES + SUM_OFFSET);
    }
    return true;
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
            if (rows_left >= 4 && c.row_stride == 2 && (address & 7) == 0) {
                uvec4 bits;
                UNROLL for (int i = 0; i < 4; i++) bits[i] = round_to_16_bits(entries[i]);
                store_word_pair(address, bits.xz | bits.yw << 16);
            } else UNROLL for (int i = 0; i < 4; i++) if (i < rows_left) {
                store_output(c.flags, address + i * c.row_stride, entries[i]);
            }
        }
        subgroupBarrier();
    }
}

KERNEL(GemmParams) {
    Work work = work_of(params, BLOCK);
    Panel a = panel_of(params.a, work, work.row, params.m, TILE_M);
    Panel b = panel_of(params.b, work, work.col, params.n, TILE_N);
    ALL_MATRIX_ROWS ALL_MATRIX_COLS sums[i][j] = Accumulator(0.0);

    // Each pair of orders gets a mainloop of its own, in which they are constants.
    bool a_is_row_major = has(params.a.flags, ROW_MAJOR);
    bool b_is_row_major = has(params.b.flags, ROW_MAJOR);
    i64 k_count = work.k_end - work.k_begin;
    if (a_is_row_major && b_is_row_major) accumulate(a, true, b, true, k_count);
    else if (a_is_row_major) accumulate(a, true, b, false, k_count);
    else if (b_is_row_major) accumulate(a, false, b, true, k_count);
    else accumulate(a, false, b, false, k_count);

    if (work.item.splits > 1 && adds_splits(params.schedule)) {
        if (!add_splits(params.schedule, work.item)) return;
    }
    Matrix c = result_of(params, work);
    c.address = address_of(c, work.row, work.col);
    store_tile(params.epilogue, c, a.rows, b.rows);
}
