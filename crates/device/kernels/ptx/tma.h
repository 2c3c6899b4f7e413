// TMA, the tensor memory accelerator of sm_90: one thread has a whole box of a tensor copied to
// or from shared memory. Entries outside the tensor arrive as zeros, and are not stored.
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
FUNCTION void tma_load(uint target, const TensorMap &map, int x, int y, int z, Mbarrier barrier) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4}], [%5];"
                 :: "r"(target), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier.address)
                 : "memory");
}

// The same, to the same places in each block of the cluster whose bit is set in `blocks`.
FUNCTION void tma_load_multicast(uint target, const TensorMap &map, int x, int y, int z,
                                 Mbarrier barrier, u16 blocks) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                 :: "r"(target), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier.address),
                    "h"(blocks)
                 : "memory");
}

// Where TMA expects the byte at `offset` of a box whose swizzled lines have LINE_BYTES bytes. The
// 16-byte pieces of a line are permuted by bits 7 to 9 of their address.
template <int LINE_BYTES>
FUNCTION int swizzled(int offset) { return offset ^ (offset >> 7 & (LINE_BYTES / 16 - 1)) << 4; }

// Writes two adjacent entries of a box.
FUNCTION void store_shared_pair(uint address, float first, float second) {
    asm volatile("st.shared.v2.f32 [%0], {%1, %2};" :: "r"(address), "f"(first), "f"(second) : "memory");
}

// Makes this thread's writes to shared memory visible to a TMA store that follows a barrier.
FUNCTION void fence_shared_for_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Starts to copy a box from shared memory to (x, y, z).
FUNCTION void tma_store(const TensorMap &map, int x, int y, int z, uint source) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];\n"
                 "cp.async.bulk.commit_group;"
                 :: "l"(&map), "r"(x), "r"(y), "r"(z), "r"(source) : "memory");
}

// Waits until this thread's stores have read their shared memory.
FUNCTION void tma_wait_for_store_sources() {
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// True in one lane of the warp, all of which must call it. The compiler knows that, and so issues
// that lane's TMA instructions without a loop over the lanes.
FUNCTION bool elect_one_lane() {
    uint is_elected;
    asm volatile("{ .reg .pred elected;\n"
                 "elect.sync _|elected, 0xffffffff;\n"
                 "selp.b32 %0, 1, 0, elected; }" : "=r"(is_elected));
    return is_elected;
}
