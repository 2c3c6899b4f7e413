// Addressing that also serves packed triangles.
//
// A packed triangle's lines follow each other without gaps, so the stride from one line to the next
// is not constant: it grows by `growth` bytes with each line. The lines are its columns, or its rows
// if it is ROW_MAJOR. A part of such a triangle, or its reversal, is again of that form. Any other
// matrix has a growth of zero.
#pragma once
#include "common/matrix.h"

// 0 + 1 + ... + (n - 1)
FUNCTION i64 sum_below(i64 n) { return (n * (n - 1)) >> 1; }

FUNCTION int row_growth(Matrix a) { return has(a.flags, ROW_MAJOR) ? a.growth : 0; }
FUNCTION int col_growth(Matrix a) { return has(a.flags, ROW_MAJOR) ? 0 : a.growth; }

// Entry (row, col) is at `a.address + row_offset(a, row) + col_offset(a, col)`.
FUNCTION i64 row_offset(Matrix a, i64 row) {
    return row * a.row_stride + sum_below(row) * row_growth(a);
}
FUNCTION i64 col_offset(Matrix a, i64 col) {
    return col * a.col_stride + sum_below(col) * col_growth(a);
}

// Evenly spaced entries of one row: the first one's address, the step to the second, and the growth
// of each further step.
struct Walk {
    i64 address, step;
    int growth;
};

FUNCTION Walk walk_along_row(Matrix a, i64 row, i64 col, int cols_per_step) {
    Walk walk;
    walk.address = a.address + row_offset(a, row) + col_offset(a, col);
    walk.step = col_offset(a, col + cols_per_step) - col_offset(a, col);
    walk.growth = cols_per_step * cols_per_step * col_growth(a);
    return walk;
}

FUNCTION i64 address_after(Walk walk, int steps) {
    return walk.address + steps * walk.step + i64(steps * (steps - 1) / 2) * walk.growth;
}

FUNCTION void advance(REFERENCE(Walk) walk, int steps) {
    walk.address = address_after(walk, steps);
    walk.step += i64(steps) * walk.growth;
}
