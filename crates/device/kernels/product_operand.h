// The operands of a product.

FUNCTION Array transposed(Array a) {
    Array other = a;
    other.rs = a.cs;
    other.cs = a.rs;
    return other;
}

// Any entry of a symmetric or triangular matrix.
FUNCTION T structured(Array a, uint flags, i64 row, i64 col) {
    bool is_stored = is_in_triangle(flags, row, col), is_hermitian = (flags & HERMITIAN) != 0u;
    if (row == col && (flags & UNIT) != 0u) return ONE;
    if (!is_stored && (flags & TRIANGULAR) != 0u) return ZERO;
    T stored = load(is_stored ? entry(a, row, col) : entry(a, col, row));
    return real_if(is_hermitian && row == col, conjugate_if(is_hermitian && !is_stored, stored));
}
