// wgmma: the asynchronous tensor-core instruction of sm_90a, which a warpgroup of four warps issues
// together. It reads both operands from shared memory, and accumulates in registers.
#pragma once
#include "ptx/registers.h"

#if defined(F16)
#define INPUT_TYPE "f16"
#elif defined(BF16)
#define INPUT_TYPE "bf16"
#endif

// An asm statement must list each register, so the kernel's configuration has two macros that do:
// SUM_OPERANDS is `"+f"(sums[0]), ...`, and WGMMA is the instruction's text for this type and tile.
constexpr int THREAD_SUMS = TILE_M / 2;

// Describes an operand in shared memory, with the 128-byte swizzle. `group_bytes` is the distance
// to the next 64 rows of an operand whose rows are contiguous. Every 8 lines take 1024 bytes.
FUNCTION i64 wgmma_descriptor(uint address, int group_bytes) {
    constexpr i64 SWIZZLE_128_BYTES = i64(1) << 62;
    i64 layout = i64(group_bytes >> 4) << 16 | i64(1024 >> 4) << 32 | SWIZZLE_128_BYTES;
    return layout | (address & 0x3ffff) >> 4;
}

// Starts `sums += left right` for a `left` of 64 rows and a `right` of TILE_M columns, over 32 bytes
// of k. An operand is K-major if k is its contiguous dimension, as it must be in TF32.
template <bool LEFT_IS_K_MAJOR, bool RIGHT_IS_K_MAJOR>
FUNCTION void wgmma(float sums[THREAD_SUMS], i64 left, i64 right) {
    asm volatile(WGMMA
                 : SUM_OPERANDS
                 : "l"(left), "l"(right), "n"(int(!LEFT_IS_K_MAJOR)), "n"(int(!RIGHT_IS_K_MAJOR)));
}

// Keeps the compiler from moving any access to the sums across this point.
FUNCTION void pin_sums(float sums[THREAD_SUMS]) { asm volatile("" : SUM_OPERANDS); }

// Orders earlier accesses to the sums before the wgmma instructions that follow.
FUNCTION void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// Closes the group of the wgmma instructions since the last commit.
FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until all groups have finished, except for the newest PENDING.
template <int PENDING>
FUNCTION void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
}

#ifdef INPUT_TYPE
// Rounds two sums to the input type, to nearest, and packs the first into the low half.
FUNCTION uint round_pair(float low, float high) {
    uint bits;
    asm("cvt.rn." INPUT_TYPE "x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}
#endif
