// rotg, with a thread for each problem: the plane rotation (c, s) that turns (a, b) into (r, 0).
#include "common/matrix.h"
#include "params/rotg.h"

FUNCTION R modulus(T a) { return hypot_real(re(a), im(a)); }

KERNEL(RotgParams) {
    i64 problem = BLOCK * THREADS + THREAD;
    if (problem >= params.problem_count) return;
    i64 a_address = of_problem(params.a, problem).address;
    i64 b_address = of_problem(params.b, problem).address;
    i64 c_address = of_problem(params.c, problem).address;
    i64 s_address = of_problem(params.s, problem).address;
    T a = load(a_address);
    T b = load(b_address);
    if (is_zero(b)) {
        store_real(c_address, R(1));
        store_scalar(s_address, ZERO);
        return;
    }
    R scale = max_real(largest_part(a), largest_part(b));
    PRECISE T x = a / scale, y = b / scale;
    R size = hypot_real(modulus(x), modulus(y));
#ifdef COMPLEX
    // r has the phase of a, or is real if a is zero.
    T leader = from_parts(is_zero(a) ? R(1) : a.x, a.y);
    PRECISE T near_one = leader / largest_part(leader);
    T phase = near_one / modulus(near_one);
    R c = modulus(x) / size;
#else
    // r has the sign of the larger of a and b.
    bool a_is_larger = abs_real(a) > abs_real(b);
    T phase = (a_is_larger ? a : b) < R(0) ? -ONE : ONE;
    R c = x * phase / size;
#endif
    T s = times(phase, conjugate_if(true, y)) / size;
    PRECISE T r = (phase * size) * scale;
    store_scalar(a_address, r);
    store_real(c_address, c);
    store_scalar(s_address, s);
#ifndef COMPLEX
    // BLAS's z, the one number from which the rotation can be rebuilt.
    store_scalar(b_address, a_is_larger ? s : c == R(0) ? R(1) : R(1) / c);
#endif
}
