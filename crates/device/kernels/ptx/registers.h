// Special registers, addresses in shared memory, and hints to the compiler.
#pragma once
#include "dialect.h"

constexpr int WARPS = THREADS / 32;
constexpr uint ALL_LANES = ~0u;
FUNCTION int lane_id() { return int(threadIdx.x % 32); }
FUNCTION int warp_id() { return int(threadIdx.x / 32); }

// The 32-bit address by which PTX names a place in shared memory.
FUNCTION uint shared_address(const void *pointer) {
    return uint(__cvta_generic_to_shared(pointer));
}

// threadIdx.x, in a form that the compiler cannot merge with an earlier read. What is computed from
// it is then not hoisted out of a loop and kept in registers.
FUNCTION uint reread_thread_index() {
    uint index;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    return index;
}

// Hides a value's origin from the optimiser.
FUNCTION void make_opaque(i64 &value) { asm volatile("" : "+l"(value)); }
FUNCTION void make_opaque(int &value) { asm volatile("" : "+r"(value)); }

FUNCTION void store_shared_u16(uint address, u16 value) {
    asm volatile("st.shared.u16 [%0], %1;" :: "r"(address), "h"(value) : "memory");
}
