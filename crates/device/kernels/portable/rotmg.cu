// rotmg, with a thread for each problem: the modified rotation that eliminates y from
// (sqrt(d1) x, sqrt(d2) y).
#include "common/matrix.h"
#include "params/rotmg.h"

// Brings a weight within a factor of 4096^2 of one, and returns the factor for its row of H.
FUNCTION R rescale(REFERENCE(R) weight) {
    R factor = R(1);
    while (weight != R(0) && abs_real(weight) < INFINITE) {
        bool is_large = abs_real(weight) >= power_of_two(24);
        if (!is_large && abs_real(weight) > power_of_two(-24)) break;
        weight *= power_of_two(is_large ? -24 : 24);
        factor *= power_of_two(is_large ? 12 : -12);
    }
    return factor;
}

KERNEL(RotmgParams) {
    i64 problem = BLOCK * THREADS + THREAD;
    if (problem >= params.problem_count) return;
    i64 d1_address = of_problem(params.d1, problem).address;
    i64 d2_address = of_problem(params.d2, problem).address;
    i64 x_address = of_problem(params.x, problem).address;
    Matrix result = of_problem(params.result, problem);
    R d1 = load_real(d1_address), d2 = load_real(d2_address);
    R x = load_real(x_address), y = load_real(of_problem(params.y, problem).address);
    R p1 = d1 * x, p2 = d2 * y;
    R q2 = p2 * y;
    // The flag says which entries are implied: -2 all, -1 none, 0 the diagonal, 1 the others.
    R flag = R(-1);
    R h11 = R(1), h12 = R(1), h21 = R(-1), h22 = R(1);
    if (!(d1 < R(0)) && p2 == R(0)) {
        store_real(result.address, R(-2));
        return;
    } else if (!(d1 < R(0)) && abs_real(p1 * x) > abs_real(q2)) {
        h12 = p2 / p1;
        h21 = -y / x;
        // Rounding can make this zero when d2 is negative.
        R u = R(1) - h12 * h21;
        if (u > R(0)) flag = R(0);
        d1 /= u;
        d2 /= u;
        x *= u;
    } else if (!(d1 < R(0)) && !(q2 < R(0))) {
        h11 = p1 / p2;
        h22 = x / y;
        R u = R(1) + h11 * h22;
        R old_d1 = d1;
        flag = R(1);
        d1 = d2 / u;
        d2 = old_d1 / u;
        x = y * u;
    }
    if (flag < R(0)) h11 = h12 = h21 = h22 = d1 = d2 = x = R(0);
    R top_scale = rescale(d1);
    R bottom_scale = rescale(d2);
    if (top_scale != R(1) || bottom_scale != R(1)) flag = R(-1);
    store_real(d1_address, d1);
    store_real(d2_address, d2);
    store_real(x_address, x * top_scale);
    store_real(result.address, flag);
    if (flag != R(0)) store_real(result.address + result.row_stride, h11 * top_scale);
    if (flag <= R(0)) store_real(result.address + 2 * result.row_stride, h21 * bottom_scale);
    if (flag <= R(0)) store_real(result.address + 3 * result.row_stride, h12 * top_scale);
    if (flag != R(0)) store_real(result.address + 4 * result.row_stride, h22 * bottom_scale);
}
