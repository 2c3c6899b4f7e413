// TMA, the tensor memory accelerator of sm_90: one thread has a whole box of a tensor copied to
// shared memory. Entries outside the tensor arrive as zeros.
#pragma once
#include "ptx/mbarrier.h"

// A CUtensorMap, which the host encodes: the tensor's address, sizes and strides, and the box.
struct __attribute__((aligned(64))) TensorMap {
    i64 opaque[16];
};

FUNCTION void prefetch_tensor_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" :: "l"(&map));
}

// Starts to copy the box at (x, y, z). Its bytes are counted on `barrier` as they arrive.
FUNCTION void tma_load(uint target, const TensorMap &map, int x, int y, int z, Mbarrier *barrier) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4}], [%5];"
                 :: "r"(target), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(barrier))
                 : "memory");
}

// The same, to the same places in each block of the cluster whose bit is set in `blocks`.
FUNCTION void tma_load_multicast(uint target, const TensorMap &map, int x, int y, int z,
                                 Mbarrier *barrier, u16 blocks) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                 :: "r"(target), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(barrier)),
                    "h"(blocks)
                 : "memory");
}
