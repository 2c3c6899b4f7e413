// What the kernels' language lacks, for CUDA and HIP. No header is included, so that the run-time
// compilers need no path.

typedef long long i64;
typedef unsigned int uint;

#define FUNCTION static __device__ inline __attribute__((always_inline))
// An array that a function changes, and a structure that it changes.
#define CHANGED
#define REFERENCE(type) type &
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define PRECISE
#define THREAD int(threadIdx.x)
#define TABLE(a) (a.spacing - 1)
#define BLOCK (args.first + i64(blockIdx.x))

#ifdef SHARED_BYTES
#define SHARED(type, name, length) extern __shared__ __attribute__((aligned(16))) type name[]
#else
#define SHARED(type, name, length) __shared__ __attribute__((aligned(16))) type name[length]
#endif

#ifdef __AMDGCN__
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void run(const Args args)
#else
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS, RESIDENT) void run(const Args args)
#endif

#if defined(F64) || defined(C64)
typedef double R;
FUNCTION R power_of_two(int e) { return __longlong_as_double(i64(1023 + e) << 52); }
FUNCTION R magnitude(R x) { return fabs(x); }
FUNCTION R larger(R a, R b) { return fmax(a, b); }
FUNCTION R root(R x) { return sqrt(x); }
FUNCTION R fused(R a, R b, R c) { return fma(a, b, c); }
#else
typedef float R;
FUNCTION R power_of_two(int e) { return __int_as_float((127 + e) << 23); }
FUNCTION R magnitude(R x) { return fabsf(x); }
FUNCTION R larger(R a, R b) { return fmaxf(a, b); }
FUNCTION R root(R x) { return sqrtf(x); }
FUNCTION R fused(R a, R b, R c) { return fmaf(a, b, c); }
#endif

#if defined(C32) || defined(C64)
struct __attribute__((aligned(2 * sizeof(R)))) T {
    R x, y;
};
FUNCTION T from_parts(R x, R y) { return T{x, y}; }
FUNCTION T operator+(T a, T b) { return T{a.x + b.x, a.y + b.y}; }
FUNCTION T operator-(T a) { return T{-a.x, -a.y}; }
FUNCTION T operator*(T a, R b) { return T{a.x * b, a.y * b}; }
FUNCTION T operator/(T a, R b) { return T{a.x / b, a.y / b}; }
#else
typedef R T;
#endif

FUNCTION void barrier() { __syncthreads(); }
FUNCTION bool is_nan(R x) { return x != x; }
FUNCTION uint bits_of(float x) { return __float_as_uint(x); }
FUNCTION float from_bits(uint bits) { return __uint_as_float(bits); }

FUNCTION float from_half(uint bits) {
#ifdef __AMDGCN__
    return float(__builtin_bit_cast(_Float16, (unsigned short)bits));
#else
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)bits));
    return value;
#endif
}

// An address as a pointer that the compiler knows is neither shared nor local.
#ifdef __AMDGCN__
#define AT(type, address) (*(type *)(__attribute__((address_space(1))) type *)(address))
#else
#define AT(type, address) (*(type *)__cvta_global_to_generic(address))
#endif
#define ACCESSORS(name, type, stored) \
    FUNCTION type load_##name(i64 address) { return AT(stored, address); } \
    FUNCTION void store_##name(i64 address, type value) { AT(stored, address) = stored(value); }

typedef unsigned short u16;
ACCESSORS(short, uint, u16)
