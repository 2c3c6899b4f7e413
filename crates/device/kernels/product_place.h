// Which tile of which problem a block computes.

// The blocks that run together cover this many tiles down C, so that they share panels in L2.
#define BAND 8

struct Place {
    i64 problem, row, col;
};

// For a C that has so many tiles down and across it.
FUNCTION Place place_of(i64 block, i64 down, i64 across) {
    Place place;
    place.problem = block / (down * across);
    i64 tile = block - place.problem * down * across, band = tile / (BAND * across);
    i64 height = least(down - band * BAND, i64(BAND)), within = tile - band * BAND * across;
    place.row = (band * BAND + within % height) * ROWS;
    place.col = within / height * COLS;
    return place;
}
