// Solves A X = alpha B in place, for a lower triangle A of order up to TILE_M.
//
// The block copies the triangle to shared memory, and then each warp solves TILE_N columns alone.
#include "params/warp_trsm.h"
#include "sm80/warp_triangle.h"

KERNEL(WarpTrsmParams) {
    i64 problem = BLOCK / params.blocks_per_problem;
    i64 first_col = ((BLOCK - problem * params.blocks_per_problem) * WARPS + warp_id()) * TILE_N;
    Matrix a = of_problem(params.a, problem);
    Matrix b = of_problem(params.b, problem);
    int order = params.order;
    int cols = int(min64(params.cols - first_col, TILE_N));
    start_triangle_copy(a, order);

    b.address = address_of(b, lane_id(), first_col);
    T x[STRIPS][TILE_N];
    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        UNROLL for (int col = 0; col < TILE_N; col++) {
            bool exists = strip * 32 + lane_id() < order && col < cols;
            x[strip][col] = exists ? load(address_of(b, strip * 32, col)) : ZERO;
        }
    }
    Pivots pivots(a, order);
    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        UNROLL for (int col = 0; col < TILE_N; col++) {
            x[strip][col] = scaled(params.alpha.value, x[strip][col]);
        }
    }
    cp_async_wait_block<0>();
    // The vote tells the compiler that the warp stays converged for the shuffles.
    if (__all_sync(ALL_LANES, cols <= 0)) return;

    substitute(x, pivots, a, order);
    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        UNROLL for (int col = 0; col < TILE_N; col++) {
            if (strip * 32 + lane_id() < order && col < cols) {
                store_scalar(address_of(b, strip * 32, col), x[strip][col]);
            }
        }
    }
}
