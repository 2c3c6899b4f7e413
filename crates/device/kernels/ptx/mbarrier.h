// mbarrier: barriers in shared memory that count arrivals and bytes, and the cluster's own barrier.
//
// A barrier's phase completes when all its arrivals and all its expected bytes have come. Waiters
// name a phase by its parity.
#pragma once
#include "ptx/registers.h"

// A barrier's address in shared memory.
struct Mbarrier {
    uint address;
};
constexpr int MBARRIER_BYTES = 8;

FUNCTION void mbarrier_init(Mbarrier barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :: "r"(barrier.address), "r"(arrivals) : "memory");
}

// With the `cluster_sync` that follows, this lets the cluster's other blocks use our barriers.
FUNCTION void fence_mbarrier_init() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

FUNCTION void mbarrier_wait(Mbarrier barrier, int parity) {
    asm volatile("{ .reg .pred done;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again; }"
                 :: "r"(barrier.address), "r"(parity) : "memory");
}

// Whether the phase has completed, without waiting for it.
FUNCTION bool mbarrier_test(Mbarrier barrier, int parity) {
    uint is_complete;
    asm volatile("{ .reg .pred done;\n"
                 "mbarrier.test_wait.parity.shared::cta.b64 done, [%1], %2;\n"
                 "selp.b32 %0, 1, 0, done; }"
                 : "=r"(is_complete) : "r"(barrier.address), "r"(parity) : "memory");
    return is_complete;
}

// Arrives, and makes the phase wait for `bytes` more bytes from TMA.
FUNCTION void mbarrier_arrive_expect_bytes(Mbarrier barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :: "r"(barrier.address), "r"(bytes) : "memory");
}

// Arrives at the barrier that lies where `barrier` does, in the cluster's block `rank`.
FUNCTION void mbarrier_arrive_in_block(Mbarrier barrier, int rank) {
    asm volatile("{ .reg .b32 remote;\n"
                 "mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
                 :: "r"(barrier.address), "r"(rank) : "memory");
}

// A barrier for all threads of the cluster.
FUNCTION void cluster_sync() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

// The hardware's named barrier NUMBER, which completes when COUNT threads have arrived at it or are
// waiting for it. `barrier()` has number 0.
template <int NUMBER, int COUNT>
struct NamedBarrier {
    __device__ static void arrive() { asm volatile("bar.arrive %0, %1;" :: "n"(NUMBER), "n"(COUNT) : "memory"); }
    __device__ static void wait() { asm volatile("bar.sync %0, %1;" :: "n"(NUMBER), "n"(COUNT) : "memory"); }
};
