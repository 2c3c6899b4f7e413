// The arguments and the arithmetic that all kernels share.
//
// The portable kernels are written in what CUDA C++, HIP and GLSL have in common. They use no warp
// or wavefront operation, so its width does not matter. T is the type of the sums, and R its real
// part.

#if defined(F64) || defined(C64)
#define BYTES_real 8
#else
#define BYTES_real 4
#endif
#if defined(C64)
#define BYTES_scalar 16
#elif defined(C32) || defined(F64)
#define BYTES_scalar 8
#else
#define BYTES_scalar 4
#endif
#define BYTES_integer 8

ACCESSORS(scalar, T, T)
ACCESSORS(real, R, R)
ACCESSORS(integer, i64, i64)

// A matrix: the address of entry (0, 0), and strides in bytes. `spacing` is the distance between a
// batch's matrices, or if it is odd, one more than the address of a table of their offsets.
struct Array {
    i64 address, rs, cs, spacing;
};

// As in args.rs. Each kernel says what it takes the fields for.
struct Args {
    Array a, b, c, d;
    i64 m, n, k, chunk, count, first;
    uint flags;
    int shift;
    i64 split;
    T scalars[4];
};

#define HAS(flag) ((args.flags & (flag)) != 0u)

FUNCTION i64 least(i64 a, i64 b) { return a < b ? a : b; }
FUNCTION i64 most(i64 a, i64 b) { return a > b ? a : b; }
FUNCTION i64 pieces(i64 size, i64 piece) { return (size + piece - 1) / piece; }
FUNCTION i64 entry(Array a, i64 row, i64 col) { return a.address + row * a.rs + col * a.cs; }
FUNCTION bool lies_by_rows(Array a) { return most(a.rs, -a.rs) > most(a.cs, -a.cs); }

FUNCTION Array of_problem(Array a, i64 problem) {
    bool is_listed = (a.spacing & i64(1)) != i64(0);
    a.address += is_listed ? load_integer(TABLE(a) + 8 * problem) : problem * a.spacing;
    return a;
}

// Whether an entry is in the triangle that the flags name, if they name one.
FUNCTION bool is_in_triangle(uint flags, i64 row, i64 col) {
    return ((flags & LOWER) == 0u || row >= col) && ((flags & UPPER) == 0u || row <= col);
}

#if defined(C32) || defined(C64)
#define COMPLEX
FUNCTION R re(T a) { return a.x; }
FUNCTION R im(T a) { return a.y; }
FUNCTION T from_real(R x) { return from_parts(x, R(0)); }
FUNCTION T conjugate_if(bool does, T a) { return from_parts(a.x, does ? -a.y : a.y); }
FUNCTION T times(T a, T b) {
    return from_parts(fused(a.x, b.x, -a.y * b.y), fused(a.x, b.y, a.y * b.x));
}
FUNCTION T add_product(T sum, T a, T b) {
    return from_parts(fused(-a.y, b.y, fused(a.x, b.x, sum.x)),
                      fused(a.y, b.x, fused(a.x, b.y, sum.y)));
}
FUNCTION R largest_part(T a) { return larger(magnitude(a.x), magnitude(a.y)); }
// Nothing on the way is larger than the dividend or the quotient.
FUNCTION T over(T a, T b) {
    R scale = largest_part(b);
    PRECISE T unit = b / scale;
    PRECISE T turned = times(a, conjugate_if(true, unit) / (unit.x * unit.x + unit.y * unit.y));
    return turned / scale;
}
#else
FUNCTION R re(T a) { return a; }
FUNCTION R im(T a) { return R(0); }
FUNCTION T from_parts(R x, R y) { return x; }
FUNCTION T from_real(R x) { return x; }
FUNCTION T conjugate_if(bool does, T a) { return a; }
FUNCTION T times(T a, T b) { return a * b; }
FUNCTION T add_product(T sum, T a, T b) { return fused(a, b, sum); }
FUNCTION R largest_part(T a) { return magnitude(a); }
FUNCTION T over(T a, T b) { return a / b; }
#endif

#define ZERO from_real(R(0))
#define INFINITE R(from_bits(0x7f800000u))
#define ONE from_real(R(1))

FUNCTION bool is_zero(T a) { return re(a) == R(0) && im(a) == R(0); }
// Both are worked out, so there is no branch.
FUNCTION T chosen(bool first, T a, T b) {
    return from_parts(first ? re(a) : re(b), first ? im(a) : im(b));
}
FUNCTION T real_if(bool does, T a) { return does ? from_real(re(a)) : a; }

FUNCTION R hypotenuse(R a, R b) {
    R scale = larger(magnitude(a), magnitude(b));
    if (scale == R(0)) return magnitude(a) + magnitude(b);
    PRECISE R x = a / scale, y = b / scale;
    return scale * root(x * x + y * y);
}

// A complex one would turn an infinite part into NaN, so it does not multiply.
FUNCTION T scaled(T scalar, T a) {
#ifdef COMPLEX
    return chosen(scalar.x == R(1) && scalar.y == R(0), a, times(scalar, a));
#else
    return times(scalar, a);
#endif
}

// Rounds to nearest, ties to even. Vulkan leaves the rounding of its own conversions open.
#if defined(BF16)
FUNCTION T load(i64 address) { return from_bits(load_short(address) << 16); }
FUNCTION uint narrowed(float x) {
    uint bits = bits_of(x);
    return is_nan(x) ? 0x7fc0u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
}
#elif defined(F16)
FUNCTION T load(i64 address) { return from_half(load_short(address)); }
FUNCTION uint narrowed(float x) {
    uint size = bits_of(x) & 0x7fffffffu;
    // Adding a half leaves just the bits of a subnormal result, rounded.
    uint subnormal = bits_of(from_bits(size) + 0.5f) - 0x3f000000u;
    uint normal = (size - 0x38000000u + 0xfffu + ((size >> 13) & 1u)) >> 13;
    uint finite = size < 0x38800000u ? subnormal : normal;
    uint beyond = size > 0x7f800000u ? 0x7e00u : 0x7c00u;
    return ((bits_of(x) >> 16) & 0x8000u) | (size >= 0x47800000u ? beyond : finite);
}
#else
FUNCTION T load(i64 address) { return load_scalar(address); }
#endif

// An output has the inputs' type, unless it is `wide`.
FUNCTION T load_output(bool wide, i64 address) {
#if defined(F16) || defined(BF16)
    if (wide) return load_scalar(address);
#endif
    return load(address);
}

FUNCTION void store_output(bool wide, i64 address, T value) {
#if defined(F16) || defined(BF16)
    if (!wide) {
        store_short(address, narrowed(value));
        return;
    }
#endif
    store_scalar(address, value);
}
