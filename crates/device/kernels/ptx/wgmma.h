// wgmma: the asynchronous tensor-core instruction of sm_90a, which a warpgroup of four warps issues
// together. It reads both operands from shared memory, and accumulates in registers.
#pragma once
#include "dialect.h"

#ifdef F16
#define INPUT_TYPE "f16"
#else
#define INPUT_TYPE "bf16"
#endif

// An asm statement must list each register, and only a macro can do that.
#define SUMS_8(at) \
    "+f"(sums[at]), "+f"(sums[at + 1]), "+f"(sums[at + 2]), "+f"(sums[at + 3]), \
    "+f"(sums[at + 4]), "+f"(sums[at + 5]), "+f"(sums[at + 6]), "+f"(sums[at + 7])
#define SUMS_32(at) SUMS_8(at), SUMS_8(at + 8), SUMS_8(at + 16), SUMS_8(at + 24)
#define SUMS_64(at) SUMS_32(at), SUMS_32(at + 32)

// Describes an operand in shared memory, with the 128-byte swizzle. `box_bytes` is the distance to
// the next 64 rows of an operand whose rows are contiguous. Groups of 8 lines are 1024 bytes apart.
FUNCTION i64 wgmma_descriptor(uint address, int box_bytes) {
    constexpr i64 SWIZZLE_128_BYTES = i64(1) << 62;
    i64 layout = i64(box_bytes >> 4) << 16 | i64(1024 >> 4) << 32 | SWIZZLE_128_BYTES;
    return layout | (address & 0x3ffff) >> 4;
}

// Starts `sums += left right` for a `left` of 64 by 16 and a `right` of 16 by N. Each thread has
// N / 2 of the sums. An operand is K-major if k is its contiguous dimension.
template <int N, bool LEFT_IS_K_MAJOR, bool RIGHT_IS_K_MAJOR>
FUNCTION void wgmma(float sums[N / 2], i64 left, i64 right) {
    static_assert(N == 128 || N == 256);
    if constexpr (N == 128) {
        asm volatile(
            "wgmma.mma_async.sync.aligned.m64n128k16.f32." INPUT_TYPE "." INPUT_TYPE " "
            "{%0, %1, %2, %3, %4, %5, %6, %7,"
            " %8, %9, %10, %11, %12, %13, %14, %15,"
            " %16, %17, %18, %19, %20, %21, %22, %23,"
            " %24, %25, %26, %27, %28, %29, %30, %31,"
            " %32, %33, %34, %35, %36, %37, %38, %39,"
            " %40, %41, %42, %43, %44, %45, %46, %47,"
            " %48, %49, %50, %51, %52, %53, %54, %55,"
            " %56, %57, %58, %59, %60, %61, %62, %63},"
            " %64, %65, 1, 1, 1, %66, %67;"
            : SUMS_64(0)
            : "l"(left), "l"(right), "n"(LEFT_IS_K_MAJOR ? 0 : 1), "n"(RIGHT_IS_K_MAJOR ? 0 : 1));
    } else {
        asm volatile(
            "wgmma.mma_async.sync.aligned.m64n256k16.f32." INPUT_TYPE "." INPUT_TYPE " "
            "{%0, %1, %2, %3, %4, %5, %6, %7,"
            " %8, %9, %10, %11, %12, %13, %14, %15,"
            " %16, %17, %18, %19, %20, %21, %22, %23,"
            " %24, %25, %26, %27, %28, %29, %30, %31,"
            " %32, %33, %34, %35, %36, %37, %38, %39,"
            " %40, %41, %42, %43, %44, %45, %46, %47,"
            " %48, %49, %50, %51, %52, %53, %54, %55,"
            " %56, %57, %58, %59, %60, %61, %62, %63,"
            " %64, %65, %66, %67, %68, %69, %70, %71,"
            " %72, %73, %74, %75, %76, %77, %78, %79,"
            " %80, %81, %82, %83, %84, %85, %86, %87,"
            " %88, %89, %90, %91, %92, %93, %94, %95,"
            " %96, %97, %98, %99, %100, %101, %102, %103,"
            " %104, %105, %106, %107, %108, %109, %110, %111,"
            " %112, %113, %114, %115, %116, %117, %118, %119,"
            " %120, %121, %122, %123, %124, %125, %126, %127},"
            " %128, %129, 1, 1, 1, %130, %131;"
            : SUMS_64(0), SUMS_64(64)
            : "l"(left), "l"(right), "n"(LEFT_IS_K_MAJOR ? 0 : 1), "n"(RIGHT_IS_K_MAJOR ? 0 : 1));
    }
}

// Keeps the compiler from moving any access to the sums across this point.
template <int N>
FUNCTION void pin_sums(float sums[N / 2]) {
    if constexpr (N == 128) {
        asm volatile("" : SUMS_64(0));
    } else {
        asm volatile("" : SUMS_64(0), SUMS_64(64));
    }
}

// Orders earlier accesses to the sums before the wgmma instructions that follow.
FUNCTION void wgmma_fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

// Closes the group of the wgmma instructions since the last commit.
FUNCTION void wgmma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until all groups have finished, except for the newest PENDING.
template <int PENDING>
FUNCTION void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
}

// Rounds two sums to the input type, to nearest, and packs the first into the low half.
FUNCTION uint round_pair(float low, float high) {
    uint bits;
    asm("cvt.rn." INPUT_TYPE "x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
    return bits;
}
