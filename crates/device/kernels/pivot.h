// Division by a triangle's diagonal entry.
//
// A real division would hold every step of a solve up, so this multiplies. Where the reciprocal
// overflows or loses digits, a power of two is taken out of the entry first.

struct Pivot {
    T reciprocal;
    R scale;
};

FUNCTION Pivot pivot_of(T diagonal) {
    Pivot pivot;
    R size = largest_part(diagonal);
    pivot.scale = power_of_two(size < power_of_two(-100) ? 64 : size > power_of_two(100) ? -64 : 0);
    PRECISE T moderate = diagonal * pivot.scale;
    pivot.reciprocal = over(ONE, moderate);
    return pivot;
}

FUNCTION T divided(T x, Pivot pivot) {
    PRECISE T quotient = scaled(pivot.reciprocal, x);
    PRECISE T whole = quotient * pivot.scale;
    return whole;
}
