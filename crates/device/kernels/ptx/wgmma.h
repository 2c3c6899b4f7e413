// wgmma: the asynchronous tensor-core instruction of sm_90a, which a warpgroup of four warps issues
// together. It reads both operands from shared memory, and accumulates in registers.
#pragma once
#include "ptx/registers.h"

#ifdef I8
typedef int Sum;
constexpr bool IS_INTEGER = true;
#else
typedef float Sum;
constexpr bool IS_INTEGER = false;
#endif

// An asm statement must list each register, so the kernel's configuration has two macros that do:
// SUM_OPERANDS is `"+f"(sums[0]), ...`, and WGMMA is the instruction's text for this type and tile.
// One instruction has WGMMA_M rows of the tile.
constexpr int THREAD_SUMS = TILE_M / 2;
constexpr int WGMMA_SUMS = WGMMA_M / 2;

// A descriptor counts in these units, from the start of its own block's shared memory.
constexpr int DESCRIPTOR_UNIT_BYTES = 16;
FUNCTION uint in_descriptor_units(uint address) { return (address & 0x3ffff) / DESCRIPTOR_UNIT_BYTES; }

// Describes an operand that starts `units` into shared memory, with the 128-byte swizzle.
// `group_bytes` is the distance to the next 64 rows of an operand whose rows are contiguous. Every
// 8 lines take 1024 bytes.
FUNCTION i64 wgmma_descriptor(uint units, int group_bytes) {
    constexpr uint SWIZZLE_128_BYTES = 1 << 30;
    uint low = units + (group_bytes / DESCRIPTOR_UNIT_BYTES << 16);
    uint high = 1024 / DESCRIPTOR_UNIT_BYTES | SWIZZLE_128_BYTES;
    i64 descriptor;
    asm("mov.b64 %0, {%1, %2};" : "=l"(descriptor) : "r"(low), "r"(high));
    return descriptor;
}

#ifdef F8
// Starts `sums = left right`, plus the old sums if ADDS, for a `left` of 64 rows and a `right` of
// WGMMA_M columns, over 32 bytes of k.
template <bool LEFT_IS_E5M2, bool RIGHT_IS_E5M2, bool ADDS>
FUNCTION void wgmma(float sums[WGMMA_SUMS], i64 left, i64 right) {
#define WGMMA_OF(types) asm volatile(WGMMA(types) : SUM_OPERANDS : "l"(left), "l"(right), "n"(int(ADDS)))
    if constexpr (LEFT_IS_E5M2 && RIGHT_IS_E5M2) WGMMA_OF("e5m2.e5m2");
    else if constexpr (LEFT_IS_E5M2) WGMMA_OF("e5m2.e4m3");
    else if constexpr (RIGHT_IS_E5M2) WGMMA_OF("e4m3.e5m2");
    else WGMMA_OF("e4m3.e4m3");
}
#else
// Starts `sums += left right` for a `left` of 64 rows and a `right` of TILE_M columns, over 32 bytes
// of k. An operand is K-major if k is its contiguous dimension, as it must be unless it has 16 bits.
template <bool LEFT_IS_K_MAJOR, bool RIGHT_IS_K_MAJOR>
FUNCTION void wgmma(Sum sums[WGMMA_SUMS], i64 left, i64 right) {
    asm volatile(WGMMA
                 : SUM_OPERANDS
                 : "l"(left), "l"(right), "n"(int(!LEFT_IS_K_MAJOR)), "n"(int(!RIGHT_IS_K_MAJOR)));
}
#endif

// Keeps the compiler from moving any access to the sums across this point.
FUNCTION void pin_sums(Sum sums[WGMMA_SUMS]) { asm volatile("" : SUM_OPERANDS); }

// Orders earlier accesses to the sums before the wgmma instructions that follow.
FUNCTION void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// Closes the group of the wgmma instructions since the last commit.
FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until all groups have finished, except for the newest PENDING.
template <int PENDING>
FUNCTION void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
}

// Gives up, or waits for, registers until each thread of the warpgroup has COUNT.
template <int COUNT>
FUNCTION void lower_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(COUNT)); }
template <int COUNT>
FUNCTION void raise_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(COUNT)); }

#ifdef BF16
constexpr bool IS_BF16 = true;
#else
constexpr bool IS_BF16 = false;
#endif

// Rounds two numbers to bf16 or to f16, to nearest, and packs the first into the low half.
template <bool TO_BF16>
FUNCTION uint round_pair(float low, float high) {
    uint bits;
    if constexpr (TO_BF16) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    else asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}

// The same to two bytes, which saturate.
FUNCTION uint round_pair_to_e4m3(float low, float high) {
    u16 bits;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(high), "f"(low));
    return bits;
}

// The same to i8 or u8. NaN gives zero.
template <bool IS_SIGNED>
FUNCTION uint round_pair_to_integers(float low, float high) {
    int first = __float2int_rn(low), second = __float2int_rn(high);
    uint bits;
#define PACK(type) \
    asm("cvt.pack.sat." type ".s32.b32 %0, %1, %2, 0;" : "=r"(bits) : "r"(second), "r"(first))
    if constexpr (IS_SIGNED) PACK("s8"); else PACK("u8");
    return bits;
}
