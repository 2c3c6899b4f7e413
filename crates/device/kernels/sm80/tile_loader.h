// How sm80/pipeline.h copies a factor's tiles from global to shared memory.
//
// A tile is made of padded lines. With Fragments::KEEPS_ORDER the lines run along whichever
// dimension is contiguous in memory, so that an aligned factor arrives 16 bytes at a time.
// Otherwise they are always columns, and the copies of a row-major factor transpose it entry by
// entry.
#pragma once
#include "common/matrix.h"
#include "ptx/cp_async.h"
#include "ptx/registers.h"
#include "sm80/shared_tile.h"

// The entries of shared memory that a tile with ROWS rows takes, in either order.
template <int ROWS>
constexpr int TILE_ENTRIES = Fragments::KEEPS_ORDER ? ROWS * (TILE_K + Fragments::ROW_MAJOR_PAD)
                                                    : TILE_K * (ROWS + Fragments::COL_MAJOR_PAD);

// Copies COUNT pieces of BYTES bytes. `source(at, address)` sets a piece's address and says whether
// it exists, and `target(at)` is its shared address. cp.async cannot copy just 2 bytes, so such
// pieces pass through registers.
template <int BYTES, int COUNT, class Source, class Target>
FUNCTION void copy_pieces(Source source, Target target) {
    i64 address;
    if constexpr (BYTES == 2) {
        u16 held[COUNT];
        UNROLL for (int at = 0; at < COUNT; at++) {
            held[at] = source(at, address) ? global<u16>(address) : 0;
        }
        UNROLL for (int at = 0; at < COUNT; at++) store_shared_u16(target(at), held[at]);
    } else {
        UNROLL for (int at = 0; at < COUNT; at++) {
            bool exists = source(at, address);
            cp_async<BYTES>(target(at), address, exists);
        }
    }
}

// The block's rows of a factor, of which there are up to ROWS, over all of k.
template <int ROWS>
struct Panel {
    Matrix matrix;
    i64 first_row;
    int rows;
    // Either value gives the right result. It is taken from the strides, not from the ROW_MAJOR
    // flag, because ptxas 12.0 spills registers in the largest tiles otherwise.
    bool is_row_major;

    __device__ Panel(Matrix matrix, i64 first_row, i64 all_rows)
        : matrix(matrix), first_row(first_row), rows(int(min64(all_rows - first_row, ROWS))),
          is_row_major(abs64(matrix.row_stride) > abs64(matrix.col_stride)) {}

    // The layout of one of its tiles, which lies at `start`.
    __device__ SharedTile tile_at(Input *start) const {
        bool has_rows = Fragments::KEEPS_ORDER && is_row_major;
        return {start, has_rows ? TILE_K + Fragments::ROW_MAJOR_PAD : 1,
                has_rows ? 1 : ROWS + Fragments::COL_MAJOR_PAD, has_rows};
    }

    // Whether the tiles from `k` on can be copied 16 bytes at a time.
    __device__ bool is_vectorisable(i64 k) const {
        i64 entry_stride = is_row_major ? matrix.col_stride : matrix.row_stride;
        i64 line_stride = is_row_major ? matrix.row_stride : matrix.col_stride;
        return entry_stride == INPUT_BYTES &&
               ((address_of(matrix, first_row, k) | line_stride) & 15) == 0 &&
               (is_row_major ? Fragments::KEEPS_ORDER : rows * INPUT_BYTES % 16 == 0);
    }

    // Starts to copy any tile, entry by entry: one with only `k_count` values of k, or one that the
    // diagonal of a matrix with a `structure` may cross.
    __device__ void load_edge_tile(Input *start, uint structure, i64 first_k, int k_count) const {
        // Loads that pass through registers need several in flight.
        constexpr int BATCH = INPUT_BYTES == 2 ? 8 : 1;
        ROLLED for (uint first = THREAD; first < ROWS * TILE_K; first += BATCH * THREADS) {
            auto row = [&](int at) {
                return int(is_row_major ? (first + at * THREADS) / TILE_K : first % ROWS);
            };
            auto k = [&](int at) {
                return int(is_row_major ? first % TILE_K : (first + at * THREADS) / ROWS);
            };
            auto source = [&](int at, i64 &address) {
                i64 i = first_row + row(at);
                i64 j = first_k + k(at);
                bool is_stored = is_in_triangle(structure, i, j);
                address = address_of(matrix, is_stored ? i : j, is_stored ? j : i);
                return row(at) < rows && k(at) < k_count && (is_stored || structure & SYMMETRIC);
            };
#ifdef STRUCTURED_GEMM
            // A copy cannot conjugate an entry, make it real or replace it by one.
            i64 i = first_row + row(0);
            i64 j = first_k + k(0);
            uint altered_by = i == j                            ? UNIT_DIAGONAL | HERMITIAN
                              : is_in_triangle(structure, i, j) ? 0u
                                                                : HERMITIAN;
            if (structure & altered_by && row(0) < rows && k(0) < k_count) {
                tile_at(start).at(row(0), k(0)) = load_structured(matrix, structure, i, j);
                continue;
            }
#endif
            auto target = [&](int at) {
                return shared_address(&tile_at(start).at(row(at), k(at)));
            };
            copy_pieces<INPUT_BYTES, BATCH>(source, target);
        }
    }
};

// Copies a thread's share of a panel's whole tiles, one after another, in pieces of BYTES bytes.
//
// Adjacent threads take adjacent pieces of memory, and a thread's pieces are at the same position
// in evenly spaced lines. Loading has no branch, so the compiler can spread it among the
// multiplications.
template <int ROWS, int BYTES>
struct TileLoader {
    static constexpr int PIECE_ENTRIES = BYTES / INPUT_BYTES;
    static constexpr int PIECES = ROWS * TILE_K / PIECE_ENTRIES / THREADS;
    static_assert(PIECES > 0 && ROWS / PIECE_ENTRIES <= THREADS);

    // In global memory: the next piece, the step to the piece after it, and the step from a tile's
    // last piece to the next tile's first.
    i64 address, piece_step, tile_step;
    // In bytes of the shared tile.
    int offset, offset_step;
    // The pieces that are in rows which exist. The others are zeros.
    int piece_count;

    __device__ TileLoader(const Panel<ROWS> &panel, uint, i64 k_begin) {
        bool is_row_major = panel.is_row_major && (Fragments::KEEPS_ORDER || PIECE_ENTRIES == 1);
        constexpr int ROW_PIECES = TILE_K / PIECE_ENTRIES;
        constexpr int COL_PIECES = ROWS / PIECE_ENTRIES;
        uint thread = THREAD;
        int row = is_row_major ? thread / ROW_PIECES : thread % COL_PIECES * PIECE_ENTRIES;
        int k = is_row_major ? thread % ROW_PIECES * PIECE_ENTRIES : thread / COL_PIECES;
        SharedTile tile = panel.tile_at(nullptr);
        address = address_of(panel.matrix, panel.first_row + row, k_begin + k);
        offset = (row * tile.row_pitch + k * tile.k_pitch) * INPUT_BYTES;
        int row_step = is_row_major ? ROWS / PIECES : 0;
        int k_step = is_row_major ? 0 : TILE_K / PIECES;
        piece_step = row_step * panel.matrix.row_stride + k_step * panel.matrix.col_stride;
        offset_step = (row_step * tile.row_pitch + k_step * tile.k_pitch) * INPUT_BYTES;
        tile_step = TILE_K * panel.matrix.col_stride - (PIECES - 1) * piece_step;
        int rows_left = panel.rows - row;
        piece_count =
            rows_left <= 0 ? 0 : is_row_major ? (rows_left - 1) / (ROWS / PIECES) + 1 : PIECES;
    }

    // Starts to copy one of the SLICES slices of the next tile. Past the last tile it writes zeros.
    template <int SLICE, int SLICES>
    __device__ void load_slice(Input *start, bool has_tile) {
        constexpr int FIRST = (PIECES * SLICE + SLICES - 1) / SLICES;
        constexpr int END = (PIECES * (SLICE + 1) + SLICES - 1) / SLICES;
        if (SLICE == 0 && !has_tile) piece_count = 0;
        auto source = [&](int at, i64 &piece_address) {
            piece_address = address;
            address += FIRST + at == PIECES - 1 ? tile_step : piece_step;
            // Otherwise the compiler keeps every multiple of the step in a register.
            make_opaque(address);
            return FIRST + at < piece_count;
        };
        uint first_target = shared_address(start) + offset;
        auto target = [&](int at) { return first_target + (FIRST + at) * offset_step; };
        if constexpr (END > FIRST) copy_pieces<BYTES, END - FIRST>(source, target);
    }
};

// In place of a piece's size, this chooses the loader for tiles that a diagonal crosses.
constexpr int ON_DIAGONAL = 0;

template <int ROWS>
struct TileLoader<ROWS, ON_DIAGONAL> {
    const Panel<ROWS> &panel;
    uint structure;
    i64 k;

    template <int SLICE, int SLICES>
    __device__ void load_slice(Input *start, bool has_tile) {
        if (SLICE > 0 || !has_tile) return;
        panel.load_edge_tile(start, structure, k, TILE_K);
        k += TILE_K;
    }
};
