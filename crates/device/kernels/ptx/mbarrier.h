// mbarrier: barriers in shared memory that count arrivals and bytes, and the cluster's own barrier.
//
// A barrier's phase completes when all its arrivals and all its expected bytes have come. Waiters
// name a phase by its parity.
#pragma once
#include "ptx/registers.h"

typedef i64 Mbarrier;

FUNCTION void mbarrier_init(Mbarrier *barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
                 :: "r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

// With the `cluster_sync` that follows, this lets the cluster's other blocks use our barriers.
FUNCTION void fence_mbarrier_init() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

FUNCTION void mbarrier_wait(Mbarrier *barrier, int parity) {
    asm volatile("{ .reg .pred done;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again; }"
                 :: "r"(shared_address(barrier)), "r"(parity) : "memory");
}

// Arrives, and makes the phase wait for `bytes` more bytes from TMA.
FUNCTION void mbarrier_arrive_expect_bytes(Mbarrier *barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :: "r"(shared_address(barrier)), "r"(bytes) : "memory");
}

// Arrives at the barrier that lies where `barrier` does, in the cluster's block `rank`.
FUNCTION void mbarrier_arrive_in_block(Mbarrier *barrier, int rank) {
    asm volatile("{ .reg .b32 remote;\n"
                 "mapa.shared::cluster.u32 remote, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
                 :: "r"(shared_address(barrier)), "r"(rank) : "memory");
}

// A barrier for all threads of the cluster.
FUNCTION void cluster_sync() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}
