// The Householder reflector I - tau v vᴴ whose adjoint turns a column (alpha, x) into (beta, 0), as
// LAPACK's larfg makes it: v is (1, x * to_vector), and beta is real.
#pragma once
#include "common/scalar.h"

// A power of two, and its reciprocal.
struct Scale {
    R factor, inverse;
};

// The scale that brings `largest` near to one, as far as both of its members stay normal.
FUNCTION Scale moderating_scale(R largest) {
    Scale scale;
    scale.factor = scale.inverse = R(1);
    UNROLL for (int bits = REAL_BYTES == 8 ? 512 : 64; bits >= 4; bits /= 2) {
        int change = largest >= power_of_two(bits) ? -bits : largest < power_of_two(-bits) ? bits : 0;
        PRECISE R moderated = largest * power_of_two(change);
        largest = moderated;
        scale.factor *= power_of_two(change);
        scale.inverse *= power_of_two(-change);
    }
    return scale;
}

struct Reflector {
    R beta;
    T tau, to_vector;
};

// The column has been scaled by its `moderating_scale`. `squares` is the sum of those of x.
FUNCTION Reflector reflector_of(T alpha, R squares) {
    // Such an x is far below a rounding error of the column, and its squares may have underflowed.
    bool is_negligible = squares < power_of_two(REAL_BYTES == 8 ? -900 : -100);
    R norm = is_negligible ? hypot_real(re(alpha), im(alpha))
                           : sqrt_real(fma_real(re(alpha), re(alpha), fma_real(im(alpha), im(alpha), squares)));
    bool is_identity = is_negligible && im(alpha) == R(0);
    Reflector reflector;
    reflector.beta = is_identity ? re(alpha) : re(alpha) < R(0) ? norm : -norm;
    T pivot = alpha + from_real(-reflector.beta);
    reflector.tau = is_identity ? ZERO : -pivot / reflector.beta;
    reflector.to_vector = is_negligible ? ZERO : divide(ONE, pivot);
    return reflector;
}

// What the reflector's adjoint adds to another column, as a multiple of v. `top` is that column's
// entry beside alpha, and `product` is xᴴ times the rest of it.
FUNCTION T multiple_of_vector(Reflector reflector, T top, T product) {
    T projection = add_product(top, conjugate_if(true, reflector.to_vector), product);
    return -times(conjugate_if(true, reflector.tau), projection);
}
