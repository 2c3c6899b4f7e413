// Which tile of C a block computes: the rasterization order of the products.
//
// Tiles are numbered down bands of GROUP_M tile rows, band after band. Blocks that run at the same
// time then cover a compact patch of C, and share its panels of A and B in L2.
//
//    0   8  16 ...
//    1   9  17
//    :   :   :
//    7  15  23 ...
//   --------------  the next band
#pragma once
#include "common/scalar.h"

const int GROUP_M = 8;

// A problem of the batch, and the first row and column of a tile of its C.
struct TileOrigin {
    i64 problem, row, col;
};

FUNCTION TileOrigin origin_of_tile(i64 index, i64 tiles_m, i64 tiles_n) {
    TileOrigin origin;
    origin.problem = index / (tiles_m * tiles_n);
    i64 in_problem = index - origin.problem * tiles_m * tiles_n;
    i64 band = in_problem / (GROUP_M * tiles_n);
    i64 band_height = min64(tiles_m - band * GROUP_M, i64(GROUP_M));
    i64 in_band = in_problem - band * GROUP_M * tiles_n;
    origin.row = (band * GROUP_M + in_band % band_height) * TILE_M;
    origin.col = in_band / band_height * TILE_N;
    return origin;
}
