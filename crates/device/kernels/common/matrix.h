// Addressing the entries of a Matrix, which params/shared.h declares with its flags.
#pragma once
#include "common/scalar.h"
#include "params/shared.h"

// Whether `flags` has any of the `wanted` bits.
FUNCTION bool has(uint flags, uint wanted) { return (flags & wanted) != 0u; }

FUNCTION i64 address_of(Matrix a, i64 row, i64 col) {
    return a.address + row * a.row_stride + col * a.col_stride;
}

// Conjugates an entry that was loaded from `a`, if `a` is a conjugated view.
FUNCTION T as_viewed(Matrix a, T stored) { return conjugate_if(has(a.flags, CONJUGATED), stored); }

// One problem's matrix, from a batch.
FUNCTION Matrix of_problem(Matrix a, i64 problem) {
    bool is_list = a.offset_table != i64(0);
    a.address += is_list ? load_int64(OFFSET_TABLE(a) + 8 * problem) : problem * a.batch_stride;
    return a;
}

// Whether an entry is in the triangle that the flags name. It is true if they name none.
FUNCTION bool is_in_triangle(uint flags, i64 row, i64 col) {
    return (!has(flags, LOWER) || row >= col) && (!has(flags, UPPER) || row <= col);
}

FUNCTION Matrix transposed(Matrix a) {
    Matrix other = a;
    other.row_stride = a.col_stride;
    other.col_stride = a.row_stride;
    other.flags ^= ROW_MAJOR;
    return other;
}

// Any entry of a matrix that `structure` describes as symmetric, Hermitian or triangular.
FUNCTION T load_structured(Matrix a, uint structure, i64 row, i64 col) {
    bool is_stored = is_in_triangle(structure, row, col);
    bool is_hermitian = has(structure, HERMITIAN);
    if (row == col && has(structure, UNIT_DIAGONAL)) return ONE;
    if (!is_stored && has(structure, TRIANGULAR)) return ZERO;
    T stored = load(is_stored ? address_of(a, row, col) : address_of(a, col, row));
    T entry = conjugate_if(is_hermitian && !is_stored, stored);
    return real_part_if(is_hermitian && row == col, entry);
}
