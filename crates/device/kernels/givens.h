// Makes one plane rotation, on one thread.
//
// rotg takes a, b, c and s at A, B, C and D. With MODIFIED, rotmg takes d1, d2 and x at A, B and C,
// y at the address `chunk`, and its five results at D.

FUNCTION R modulus(T a) { return hypotenuse(re(a), im(a)); }

FUNCTION void rotg(i64 a_at, i64 b_at, i64 c_at, i64 s_at) {
    T a = load(a_at), b = load(b_at);
    if (is_zero(b)) {
        store_real(c_at, R(1));
        store_scalar(s_at, ZERO);
        return;
    }
    R scale = larger(largest_part(a), largest_part(b));
    PRECISE T x = a / scale, y = b / scale;
    R size = hypotenuse(modulus(x), modulus(y));
#ifdef COMPLEX
    T leader = from_parts(is_zero(a) ? R(1) : a.x, a.y);
    PRECISE T near_one = leader / largest_part(leader);
    T phase = near_one / modulus(near_one);
    R c = modulus(x) / size;
#else
    bool a_leads = magnitude(a) > magnitude(b);
    T phase = (a_leads ? a : b) < R(0) ? -ONE : ONE;
    R c = x * phase / size;
#endif
    T s = times(phase, conjugate_if(true, y)) / size;
    PRECISE T r = (phase * size) * scale;
    store_scalar(a_at, r);
    store_real(c_at, c);
    store_scalar(s_at, s);
#ifndef COMPLEX
    // The one number from which the rotation can be rebuilt.
    store_scalar(b_at, a_leads ? s : c == R(0) ? R(1) : R(1) / c);
#endif
}

// Brings a weight within a factor of 4096^2 of one, and returns what its row is multiplied by.
FUNCTION R rescale(REFERENCE(R) weight) {
    R factor = R(1);
    while (weight != R(0) && magnitude(weight) < INFINITE) {
        bool is_large = magnitude(weight) >= power_of_two(24);
        if (!is_large && magnitude(weight) > power_of_two(-24)) break;
        weight *= power_of_two(is_large ? -24 : 24);
        factor *= power_of_two(is_large ? 12 : -12);
    }
    return factor;
}

FUNCTION void rotmg(i64 d1_at, i64 d2_at, i64 x_at, R y, Array param) {
    R d1 = load_real(d1_at), d2 = load_real(d2_at), x = load_real(x_at);
    R p1 = d1 * x, p2 = d2 * y, q2 = p2 * y, flag = R(-1);
    R h11 = R(1), h12 = R(1), h21 = R(-1), h22 = R(1);
    if (!(d1 < R(0)) && p2 == R(0)) {
        store_real(param.address, R(-2));
        return;
    } else if (!(d1 < R(0)) && magnitude(p1 * x) > magnitude(q2)) {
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
        R u = R(1) + h11 * h22, before = d1;
        flag = R(1);
        d1 = d2 / u;
        d2 = before / u;
        x = y * u;
    }
    if (flag < R(0)) h11 = h12 = h21 = h22 = d1 = d2 = x = R(0);
    R top = rescale(d1), bottom = rescale(d2);
    if (top != R(1) || bottom != R(1)) flag = R(-1);
    store_real(d1_at, d1);
    store_real(d2_at, d2);
    store_real(x_at, x * top);
    store_real(param.address, flag);
    if (flag != R(0)) store_real(param.address + param.rs, h11 * top);
    if (flag <= R(0)) store_real(param.address + 2 * param.rs, h21 * bottom);
    if (flag <= R(0)) store_real(param.address + 3 * param.rs, h12 * top);
    if (flag != R(0)) store_real(param.address + 4 * param.rs, h22 * bottom);
}

KERNEL {
    if (THREAD != 0) return;
    if (HAS(MODIFIED)) {
        rotmg(args.a.address, args.b.address, args.c.address, load_real(args.chunk), args.d);
    } else {
        rotg(args.a.address, args.b.address, args.c.address, args.d.address);
    }
}
