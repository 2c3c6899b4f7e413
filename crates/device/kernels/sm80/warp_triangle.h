// A lower triangle of order up to TILE_M in shared memory, with which a warp solves by shuffles,
// without any barrier.
//
// The triangle is stored as 32 by 32 squares, row of squares by row of squares, in columns that are
// padded to 33 entries. In each strip of 32 rows, a lane owns one row of the unknowns.
//
//   strip 0   | 0 |
//   strip 1   | 1 | 2 |
//   strip 2   | 3 | 4 | 5 |
#pragma once
#include "common/matrix.h"
#include "common/pivot.h"
#include "ptx/cp_async.h"
#include "ptx/shuffle.h"

constexpr int STRIPS = TILE_M / 32;
constexpr int SQUARE_PITCH = 33;
static_assert(STRIPS * (STRIPS + 1) / 2 * 32 * SQUARE_PITCH * sizeof(T) <= SHARED_BYTES);

extern __shared__ __attribute__((aligned(16))) T squares[];

FUNCTION T &in_square(int square_row, int square_col, int row, int col) {
    int square = square_row * (square_row + 1) / 2 + square_col;
    return squares[(square * 32 + col) * SQUARE_PITCH + row];
}

// The whole block starts to copy the entries below the diagonal. All others become zeros.
FUNCTION void start_triangle_copy(Matrix a, int order) {
    bool is_row_major = has(a.flags, ROW_MAJOR);
    ROLLED for (int square_row = 0; square_row * 32 < order; square_row++) {
        ROLLED for (int square_col = 0; square_col <= square_row; square_col++) {
            UNROLL for (int line = 0; line < 32; line += WARPS) {
                int row = is_row_major ? line + warp_id() : lane_id();
                int col = is_row_major ? lane_id() : line + warp_id();
                int i = square_row * 32 + row;
                int j = square_col * 32 + col;
                cp_async<sizeof(T)>(shared_address(&in_square(square_row, square_col, row, col)),
                                    address_of(a, i, j), j < i && i < order);
            }
        }
    }
    cp_async_commit();
}

// The pivots of a lane's rows.
struct Pivots {
    Pivot of_strip[STRIPS];

    __device__ Pivots(Matrix a, int order) {
        T diagonal[STRIPS];
        UNROLL for (int strip = 0; strip < STRIPS; strip++) {
            int row = strip * 32 + lane_id();
            bool is_stored = row < order && !has(a.flags, UNIT_DIAGONAL);
            diagonal[strip] = is_stored ? load(address_of(a, row, row)) : ONE;
        }
        UNROLL for (int strip = 0; strip < STRIPS; strip++) {
            of_strip[strip] = pivot_of(as_viewed(a, diagonal[strip]));
        }
    }
};

// Forward substitution on TILE_N columns, in place. Row by row, the owner's unknowns are broadcast,
// and the rows below subtract their multiples.
FUNCTION void substitute(T x[STRIPS][TILE_N], const Pivots &pivots, Matrix a, int order) {
    UNROLL for (int strip = 0; strip < STRIPS; strip++) if (strip * 32 < order) {
        _Pragma("unroll 8") for (int owner = 0; owner < 32; owner++) {
            T solved[TILE_N];
            UNROLL for (int col = 0; col < TILE_N; col++) {
                T own = divide_by_pivot(x[strip][col], pivots.of_strip[strip]);
                solved[col] = from_lane(own, owner);
            }
            UNROLL for (int lower = strip; lower < STRIPS; lower++) {
                T factor = -as_viewed(a, in_square(lower, strip, lane_id(), owner));
                bool is_below = lower > strip || lane_id() > owner;
                UNROLL for (int col = 0; col < TILE_N; col++) {
                    T updated = add_product(x[lower][col], factor, solved[col]);
                    x[lower][col] = select_scalar(is_below, updated, x[lower][col]);
                }
            }
        }
        UNROLL for (int col = 0; col < TILE_N; col++) {
            x[strip][col] = divide_by_pivot(x[strip][col], pivots.of_strip[strip]);
        }
    }
}
