// What the kernels' language lacks, for Vulkan.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

#define i64 int64_t
#define FUNCTION
#define CHANGED inout
#define REFERENCE(type) inout type
#define UNROLL [[unroll]]
#define ROLLED [[dont_unroll]]
#define PRECISE precise
#define THREAD int(gl_LocalInvocationID.x)
// lavapipe makes a load that is the same for all threads even in a short branch that none takes, so
// this only seems to depend on the thread.
#define TABLE(a) (a.spacing & ~i64(THREAD & 6 | 1))
#define BLOCK (args.first + i64(gl_WorkGroupID.x))
#define SHARED(type, name, length) shared type name[length]
#define KERNEL layout(push_constant) uniform Constants { Args args; }; void main()

layout(local_size_x = THREADS) in;

#if defined(F64) || defined(C64)
#define R double
#define PAIR dvec2
R power_of_two(int e) { return int64BitsToDouble(i64(1023 + e) << 52); }
#else
#define R float
#define PAIR vec2
R power_of_two(int e) { return intBitsToFloat((127 + e) << 23); }
#endif

#if defined(C32) || defined(C64)
#define T PAIR
T from_parts(R x, R y) { return T(x, y); }
#else
#define T R
#endif

R magnitude(R x) { return abs(x); }
R larger(R a, R b) { return max(a, b); }
R root(R x) { return sqrt(x); }
R fused(R a, R b, R c) { return fma(a, b, c); }
bool is_nan(R x) { return isnan(x); }
uint bits_of(float x) { return floatBitsToUint(x); }
float from_bits(uint bits) { return uintBitsToFloat(bits); }
float from_half(uint bits) { return unpackHalf2x16(bits).x; }

#define ALIGNED_ACCESSORS(name, type, stored, alignment) \
    layout(buffer_reference, buffer_reference_align = alignment) buffer At_##name { stored it; }; \
    type load_##name(i64 address) { return type(At_##name(uint64_t(address)).it); } \
    void store_##name(i64 address, type value) { At_##name(uint64_t(address)).it = stored(value); }
#define ACCESSORS(name, type, stored) ALIGNED_ACCESSORS(name, type, stored, BYTES_##name)

#if defined(F16) || defined(BF16)
#extension GL_EXT_shader_16bit_storage : require
ALIGNED_ACCESSORS(short, uint, uint16_t, 2)
#endif
