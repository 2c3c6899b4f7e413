// cp.async: asynchronous copies from global to shared memory, from sm_80 on.
#pragma once
#include "dialect.h"

// Starts to copy BYTES bytes, or to write zeros if the source does not exist. Only a copy of 16
// bytes can bypass L1.
template <int BYTES>
FUNCTION void cp_async(uint target, i64 source, bool exists) {
    if constexpr (BYTES == 16) {
        asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;\n"
                     "cp.async.cg.shared.global [%0], [%1], %3, absent; }"
                     :: "r"(target), "l"(source), "r"(int(exists)), "n"(BYTES));
    } else {
        asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;\n"
                     "cp.async.ca.shared.global [%0], [%1], %3, absent; }"
                     :: "r"(target), "l"(source), "r"(int(exists)), "n"(BYTES));
    }
}

// Closes the group of the copies that this thread has started since the last commit.
FUNCTION void cp_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until the whole block's copies have arrived, except for the newest PENDING groups.
template <int PENDING>
FUNCTION void cp_async_wait_block() {
    asm volatile("cp.async.wait_group %0;" :: "n"(PENDING) : "memory");
    barrier();
}

// Starts to fetch the cache line at `address` into L2.
FUNCTION void prefetch_line(i64 address) { asm volatile("prefetch.global.L2 [%0];" :: "l"(address)); }
