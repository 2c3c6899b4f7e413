// The shared memory of sm90/gemm.cu, and a place in its ring of stages.
//
//   shared memory:  | stage 0 | stage 1 | ... | a store buffer for each consumer warp | barriers |
//   a stage:        | the lines of A | the lines of B |
//   its barriers:   | full | empty |
#pragma once
#include "params/hopper_gemm.h"
#include "ptx/mbarrier.h"
#include "ptx/wgmma.h"

constexpr int LINE_BYTES = 128;
constexpr int SWIZZLE_LINES = 8;
constexpr int GROUP_LINES = 64;
constexpr int GROUP_BYTES = GROUP_LINES * LINE_BYTES;
constexpr int A_BYTES = TILE_M * LINE_BYTES;
constexpr int STAGE_BARRIER_BYTES = 2 * MBARRIER_BYTES;

// The swizzle repeats every 1024 bytes, so stages and buffers are aligned to that.
extern __shared__ __attribute__((aligned(1024))) char storage[];

FUNCTION int stage_bytes(const HopperGemmParams &params) {
    return A_BYTES + params.b.lines * LINE_BYTES;
}

FUNCTION char *store_buffer(const HopperGemmParams &params, int warp) {
    return storage + params.stages * stage_bytes(params) + warp * params.buffer_bytes;
}

// The stage to use next. Its addresses are carried from step to step: ptxas would otherwise derive
// them from a special register in each step, whose latency leaves the tensor cores idle.
struct RingPosition {
    int stage = 0;
    // The barriers' phase parity, which flips on each lap of the ring.
    int parity = 0;
    // Where the stage starts, as TMA takes that, and as a wgmma descriptor does.
    uint address, descriptor_address;
    Mbarrier full;

    __device__ RingPosition(const HopperGemmParams &params)
        : address(shared_address(storage)), descriptor_address(in_descriptor_units(address)),
          full{address + params.barrier_offset} {}

    __device__ Mbarrier empty() const { return {full.address + MBARRIER_BYTES}; }

    __device__ void skip(const HopperGemmParams &params, int stages) {
        stage += stages;
        address += stages * stage_bytes(params);
        descriptor_address += stages * (stage_bytes(params) / DESCRIPTOR_UNIT_BYTES);
        full.address += stages * STAGE_BARRIER_BYTES;
    }

    __device__ void advance(const HopperGemmParams &params) {
        bool ends_lap = stage + 1 == params.stages;
        skip(params, ends_lap ? 1 - params.stages : 1);
        parity ^= ends_lap;
    }
};
