// C = alpha A Bᵀ + beta C on f16, bf16 or TF32 inputs, for Hopper: a persistent, warp-specialised
// kernel on TMA and wgmma. The planner passes B transposed, so here both A and B have k columns.
//
// HOPPER_MATMUL is the same kernel with matmul's epilogue, and for int8 and fp8 too. An entry of
// those is a word of four numbers, so that a step is 128 bytes of k in every type. RESIDUE_GEMM has
// int8 too, for an emulated gemm.
//
// A block takes work item after work item (common/schedule.h), until none is left. Its tile has
// TILE_M rows, and 64 columns for each of its consumer warpgroups. The launch decides how many of
// those there are, how many stages, and whether blocks come in clusters of two. A cluster's blocks
// have adjacent tiles, so they need the same tile of one factor: each loads half of that, and
// multicasts it to both.
//
// In a block, one producer thread issues the TMA loads, and the consumers multiply. They meet in a
// ring of stages, each with two barriers:
//
//   producer:  wait(empty) -> expect the stage's bytes on full -> TMA loads
//   consumer:  wait(full)  -> 4 wgmma                          -> arrive(empty), in each block
//
// The producer runs ahead into the next tile while the consumers store this one. ring.h has
// the layout of the shared memory.
//
// A line is 128 swizzled bytes, which run along whichever dimension is contiguous in memory. If
// that is k, the factor is K-major and a line is one row. Otherwise a line is 64 rows at one k, and
// 64 lines make a group. wgmma takes either order in 16 bits, so nothing is transposed.
//
// wgmma computes the transpose of the tile: B is its left operand, and A its right one. A lane's
// two adjacent sums are then adjacent in a column of C, and can be stored together. If B has fewer
// rows than the tile has columns, a stage has only the lines that exist. wgmma then reads on into
// whatever follows, which reaches only sums that are never stored.
#include "common/schedule.h"
#include "params/hopper_gemm.h"
#include "ptx/tma.h"
#include "ptx/wgmma.h"
#include "sm90/ring.h"
#include "sm90/split_k.h"
#include "sm90/store.h"
#include "sm90/work.h"
#ifdef HOPPER_MATMUL
#include "sm90/fused_store.h"
#define AND_FUSION_PARAMETER(qualifier) , const qualifier fusion
#define AND_FUSION , fusion
#else
#define AND_FUSION_PARAMETER(qualifier)
#define AND_FUSION
#endif
#ifdef HOPPER_GEMM
#include "sm90/gemm_store.h"
#elif defined(RESIDUE_GEMM)
#include "sm90/residue_store.h"
#endif

constexpr int WGMMAS_PER_STAGE = 4;
// The planner gives the other tiles and types only K-major factors.
constexpr bool B_HAS_ANY_ORDER = TILE_K == 64;
constexpr bool A_HAS_ANY_ORDER = B_HAS_ANY_ORDER && TILE_M % GROUP_LINES == 0;
// The `setmaxnreg` limits, for a kernel whose producer is a whole warpgroup.
constexpr int PRODUCER_REGISTERS = 40, CONSUMER_REGISTERS = 232;

// The shuffle tells the compiler that all lanes have the same value.
FUNCTION int uniform(int value) { return __shfl_sync(ALL_LANES, value, 0); }
FUNCTION int uniform_warp_id() { return uniform(THREAD / 32); }

// The boxes that this block loads of a factor's tile, step after step. Of a tile that the cluster
// shares, it loads one half. A box's x is along its lines.
//
// One thread issues all loads, and a small tile's step lasts only 130 cycles. So all that can be is
// worked out before the loop over the steps.
struct Boxes {
    const TensorMap &map;
    int first_line, end_line, box_lines;
    // The first box's place in the tensor, and how far each step moves that.
    int x, y, z;
    int x_step, y_step;

    __device__ Boxes(const HopperGemmParams &params, const TensorMap &map, TmaFactor factor,
                     bool is_shared, int row, Work work)
        : map(map), box_lines(factor.box_lines) {
        int own_lines = is_shared ? factor.lines / 2 : factor.lines;
        first_line = is_shared ? rank_in_cluster(params) * own_lines : 0;
        end_line = first_line + own_lines;
        int k = work.first_step * TILE_K;
        int in_group = first_line & (GROUP_LINES - 1);
        x = factor.is_k_major ? k : row + first_line - in_group;
        y = factor.is_k_major ? row + first_line : k + in_group;
        z = factor.is_batched ? work.problem : 0;
        x_step = factor.is_k_major ? TILE_K : 0;
        y_step = TILE_K - x_step;
    }

    // Whether a step has one box, as it always has of a K-major factor.
    __device__ bool is_one() const { return first_line + box_lines == end_line; }

    // Loads this step's boxes into the tile at the shared address `start`.
    template <bool IS_ONE>
    __device__ void load(uint start, Mbarrier full, bool is_shared) {
        constexpr u16 BOTH_BLOCKS = 0b11;
        auto load_box = [&](int line, int x, int y) {
            if (is_shared) {
                tma_load_multicast(start + line * LINE_BYTES, map, x, y, z, full, BOTH_BLOCKS);
            } else {
                tma_load(start + line * LINE_BYTES, map, x, y, z, full);
            }
        };
        load_box(first_line, x, y);
        ROLLED for (int line = first_line + box_lines; !IS_ONE && line < end_line; line += box_lines) {
            int groups = line / GROUP_LINES - first_line / GROUP_LINES;
            load_box(line, x + groups * GROUP_LINES, y + line - first_line - groups * GROUP_LINES);
        }
    }
};

struct WorkBoxes {
    Boxes a, b;
    int steps;

    __device__ WorkBoxes(const HopperGemmParams &params, const TensorMap &a_map,
                         const TensorMap &b_map, Work work)
        : a(params, a_map, params.a, params.cluster_n > 1, work.row - shift_of_a(params, work), work),
          b(params, b_map, params.b, params.cluster_m > 1, work.col - shift_of_b(params, work), work),
          steps(work.steps) {}

    __device__ void advance() {
        a.x += a.x_step, a.y += a.y_step;
        b.x += b.x_step, b.y += b.y_step;
    }
};

// The producer. With HAS_SINGLE_BOXES, a stage is one box of each factor.
template <bool HAS_SINGLE_BOXES>
FUNCTION void load_tiles(const HopperGemmParams &params, WorkBoxes boxes, bool shares_a,
                         bool shares_b, RingPosition &ring) {
    ROLLED for (int step = 0; step < boxes.steps; step++) {
        // The previous lap's consumers must be done. On the first lap, this returns at once.
        mbarrier_wait(ring.empty(), ring.parity ^ 1);
        if (elect_one_lane()) {
            // These bytes include what the other block sends.
            mbarrier_arrive_expect_bytes(ring.full, stage_bytes(params));
            boxes.a.load<HAS_SINGLE_BOXES>(ring.address, ring.full, shares_a);
            boxes.b.load<HAS_SINGLE_BOXES>(ring.address + A_BYTES, ring.full, shares_b);
        }
        boxes.advance();
        ring.advance(params);
    }
}

// Tells the cluster's producers that this warp has read a stage. Lane r tells block r.
FUNCTION void release_stage(const HopperGemmParams &params, Mbarrier empty) {
    if (lane_id() < cluster_blocks(params)) mbarrier_arrive_in_block(empty, lane_id());
}

// The descriptor of the values of k that a stage's wgmma number `index` takes, of the lines that
// start `offset` bytes into the stage.
template <bool IS_K_MAJOR>
FUNCTION i64 describe_operand(const RingPosition &ring, uint offset, int index) {
    constexpr int BYTES = (IS_K_MAJOR ? LINE_BYTES : GROUP_BYTES) / WGMMAS_PER_STAGE;
    uint units = offset / DESCRIPTOR_UNIT_BYTES + index * BYTES / DESCRIPTOR_UNIT_BYTES;
    return wgmma_descriptor(ring.descriptor_address + units, GROUP_BYTES);
}

#ifdef F8
#include "sm90/fp8_mainloop.h"
#else
typedef NamedBarrier<1, 2 * 128> Handover;

// A consumer's mainloop. A stage is released only after some of the next stage's wgmma instructions
// have been issued, so that the tensor cores never drain.
//
// Two warpgroups may take turns at a tile's last steps, so that each has the tensor cores to itself
// during some of the other's epilogue:
//
//   warpgroup 0:  ... both | last steps | epilogue   | next tile | both ...
//   warpgroup 1:  ... both |            | last steps | epilogue  | both ...
template <bool A_IS_K_MAJOR, bool B_IS_K_MAJOR>
FUNCTION void multiply_tiles(const HopperGemmParams &params, Sum sums[THREAD_SUMS], Work work,
                             RingPosition &ring) {
    // With TILE_M >= 192, one wgmma keeps the tensor cores busy and there are few stages, so the
    // previous stage is released after the first wgmma.
    constexpr int ISSUED_BEFORE_RELEASE = TILE_M >= 192 ? 1 : WGMMAS_PER_STAGE;
    int warpgroup = uniform_warp_id() / 4;
    int steps = work.steps;
    uint a_offset = offset_of_a(params, work);
    uint b_offset = offset_of_b(params, work, warpgroup);
    Mbarrier previous_empty = {};
    int steps_done = 0;
    // With fewer steps, the first warpgroup could arrive twice before the second has waited.
    bool is_staggered = TILE_M >= 192 && params.lead_steps > 0 && steps > params.stages;
    int waiting_step = is_staggered && warpgroup == 1 ? steps - params.lead_steps : -1;
    // ptxas serialises the wgmma instructions if any write to the sums falls among them.
    UNROLL for (int at = 0; at < THREAD_SUMS; at++) sums[at] = 0;
    pin_sums(sums);
    ROLLED do {
        if (steps_done == waiting_step) Handover::wait();
        mbarrier_wait(ring.full, ring.parity);
        wgmma_fence();
        UNROLL for (int index = 0; index < WGMMAS_PER_STAGE; index++) {
            wgmma<B_IS_K_MAJOR, A_IS_K_MAJOR>(sums, describe_operand<B_IS_K_MAJOR>(ring, b_offset, index),
                                              describe_operand<A_IS_K_MAJOR>(ring, a_offset, index));
            if (index + 1 == ISSUED_BEFORE_RELEASE) {
                wgmma_commit();
                // Only this group is still pending afterwards, so the previous stage has been read.
                wgmma_wait<1>();
                if (steps_done > 0) release_stage(params, previous_empty);
            }
        }
        if (ISSUED_BEFORE_RELEASE < WGMMAS_PER_STAGE) wgmma_commit();
        previous_empty = ring.empty();
        ring.advance(params);
    } while (++steps_done < steps);
    if (is_staggered && warpgroup == 0) Handover::arrive();
    wgmma_wait<0>();
    pin_sums(sums);
    release_stage(params, previous_empty);
}

#endif

// The consumers.
FUNCTION void compute_tile(const HopperGemmParams &params, const TensorMap &c_map, int index,
                           RingPosition &ring AND_FUSION_PARAMETER(HopperFusion &)) {
    Work work = work_of(params, index);
    Sum sums[THREAD_SUMS];
#ifdef HOPPER_MATMUL
    prefetch_terms(fusion.finish, work.problem, work.row, work.col, params.m, params.n);
#endif
#ifdef F8
    multiply_fp8_tiles(params, fusion, sums, work, ring);
#else
    bool a_is_k_major = params.a.is_k_major || !A_HAS_ANY_ORDER;
    bool b_is_k_major = params.b.is_k_major || !B_HAS_ANY_ORDER;
    if (a_is_k_major && b_is_k_major) {
        multiply_tiles<true, true>(params, sums, work, ring);
    } else if (a_is_k_major) {
        multiply_tiles<true, !B_HAS_ANY_ORDER>(params, sums, work, ring);
    } else if (b_is_k_major) {
        multiply_tiles<!A_HAS_ANY_ORDER, true>(params, sums, work, ring);
    } else {
        multiply_tiles<!A_HAS_ANY_ORDER, !B_HAS_ANY_ORDER>(params, sums, work, ring);
    }
#endif

    // A large tile's accumulators leave no registers for its coordinates, so they are computed
    // again after the mainloop. `make_opaque` stops the compiler from reusing the earlier values.
    if (TILE_M > 64) {
        make_opaque(index);
        work = work_of(params, index);
    }
    uint thread = reread_thread_index();
    int warp = uniform(thread / 32);
    WarpTile tile = {work.problem, work.row, work.col + warp * WARP_COLS, thread % 32};
    if (tile.row >= params.m || tile.col >= params.n) return;
#ifndef RESIDUE_GEMM
    if (work.item.splits > 1 && adds_splits(params.schedule)) {
        int split_tile = work.item.tile - int(params.schedule.whole_tiles);
        int block = split_tile * cluster_blocks(params) + rank_in_cluster(params);
        int slot = block * consumer_warps() + warp;
        if (!add_splits(sums, params.schedule, slot, work.item.split, tile.lane)) return;
    } else if (work.item.splits > 1) {
        tile.problem = work.item.split;
    }
#endif
#ifdef HOPPER_MATMUL
    store_warp_tile(sums, params, fusion.finish, c_map, store_buffer(params, warp), tile);
#else
    store_warp_tile(sums, params, c_map, store_buffer(params, warp), tile);
#endif
}

extern "C" __global__ LAUNCH_BOUNDS void run(
    const __grid_constant__ HopperGemmParams params, const __grid_constant__ TensorMap a_map,
    const __grid_constant__ TensorMap b_map, const __grid_constant__ TensorMap c_map
    AND_FUSION_PARAMETER(__grid_constant__ HopperFusion)
) {
    // The compiler must see that a warp has one role. Only then do the loops below run on uniform
    // registers, from which TMA and wgmma take their operands.
    bool is_producer_warp = uniform_warp_id() == consumer_warps();
    bool has_cluster = cluster_blocks(params) > 1;
    int first_item = has_cluster ? blockIdx.x / 2 : blockIdx.x;
    int clusters = has_cluster ? gridDim.x / 2 : gridDim.x;
    if (THREAD < params.stages) {
        RingPosition own(params);
        own.skip(params, THREAD);
        mbarrier_init(own.full, 1);
        mbarrier_init(own.empty(), cluster_blocks(params) * consumer_warps());
        fence_mbarrier_init();
    }
    if (is_producer_warp && elect_one_lane()) {
        prefetch_tensor_map(a_map);
        prefetch_tensor_map(b_map);
        if (params.stores_by_tma) prefetch_tensor_map(c_map);
    }
    if (has_cluster) cluster_sync(); else barrier();
    // All above may overlap the previous kernel, since it has read and written no operand. On an
    // H200, prefetching the first stages into L2 here costs decoding up to 15%.
    wait_for_previous_kernel();
    let_next_kernel_start();
#ifdef RESIDUE_GEMM
    if (!is_emulated(params.schedule)) return;
#endif

    RingPosition ring(params);
    if (uniform_warp_id() < consumer_warps()) {
        if constexpr (PRODUCER_WARPS > 1) raise_registers<CONSUMER_REGISTERS>();
        ROLLED for (int index = first_item; index < params.item_count; index += clusters) {
            compute_tile(params, c_map, index, ring AND_FUSION);
            __syncwarp();
        }
    } else {
        if constexpr (PRODUCER_WARPS > 1) lower_registers<PRODUCER_REGISTERS>();
        int end_item = PRODUCER_WARPS == 1 || is_producer_warp ? params.item_count : 0;
        ROLLED for (int index = first_item; index < end_item; index += clusters) {
            WorkBoxes boxes(params, a_map, b_map, work_of(params, index));
            bool shares_a = params.cluster_n > 1;
            bool shares_b = params.cluster_m > 1;
            // The last three calls compile to loops without a branch.
            if (!boxes.a.is_one() || !boxes.b.is_one()) {
                load_tiles<false>(params, boxes, shares_a, shares_b, ring);
            } else if (shares_a) {
                load_tiles<true>(params, boxes, true, false, ring);
            } else if (shares_b) {
                load_tiles<true>(params, boxes, false, true, ring);
            } else {
                load_tiles<true>(params, boxes, false, false, ring);
            }
        }
    }
    // A block's shared memory must outlive its own stores, and the other block's arrivals.
    if (lane_id() == 0) tma_wait_for_store_sources();
    __syncwarp();
    if (has_cluster) cluster_sync();
}
