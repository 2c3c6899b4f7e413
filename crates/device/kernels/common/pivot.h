// Division by a triangle's diagonal entry.
//
// A division's latency would hold up every step of a solve, so we multiply by the reciprocal. If
// that would overflow or be subnormal, the entry is first scaled by a power of two.
#pragma once
#include "common/scalar.h"

struct Pivot {
    T reciprocal;
    R scale;
};

FUNCTION Pivot pivot_of(T diagonal) {
    Pivot pivot;
    R size = largest_part(diagonal);
    pivot.scale = power_of_two(size < power_of_two(-100) ? 64 : size > power_of_two(100) ? -64 : 0);
    PRECISE T moderate = diagonal * pivot.scale;
    pivot.reciprocal = divide(ONE, moderate);
    return pivot;
}

FUNCTION T divide_by_pivot(T x, Pivot pivot) {
    PRECISE T scaled_quotient = scaled(pivot.reciprocal, x);
    PRECISE T quotient = scaled_quotient * pivot.scale;
    return quotient;
}
