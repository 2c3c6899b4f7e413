// C = alpha A Bᵀ + beta C on f16 or bf16 inputs, for Hopper: a persistent, warp-specialised kernel
// on TMA and wgmma. The planner passes B transposed, so here both A and B have k columns.
//
// Blocks come in clusters of two, one block to an SM. A cluster takes tile after tile, of TILE_M by
// 2 TILE_N, until none is left. A block's share is 256 by 128, or 128 by 64. A cluster's blocks
// have the same rows of C and adjacent columns. So they need the same tile of A: each loads half of
// it, and multicasts that to both.
//
// In a block, one producer thread issues the TMA loads, and each consumer warpgroup multiplies 64
// of the columns. They meet in a ring of STAGES stages, each with two barriers:
//
//   producer:  wait(empty) -> expect the stage's bytes on full -> TMA loads
//   consumer:  wait(full)  -> 4 wgmma of k = 16                -> arrive(empty), in both blocks
//
// The producer runs ahead into the next tile while the consumers store this one. A stage holds 64
// values of k, in boxes of 64 by 64 entries:
//
//   | A rows 0-63 | A rows 64-127 | ... | B rows 0-63 | B rows 64-127 |
//
// A box is 64 swizzled lines of 128 bytes, which run along whichever dimension is contiguous in
// memory. wgmma takes either order, so nothing is transposed.
//
// wgmma computes the transpose of the tile: B is its left operand, and A its right one. A lane's
// two adjacent sums are then adjacent in a column of C, and can be stored together.
#include "common/tile_order.h"
#include "params/hopper_gemm.h"
#include "ptx/tma.h"
#include "ptx/wgmma.h"
#include "sm90/store.h"

constexpr int CLUSTER_BLOCKS = 2;
constexpr int BOX = 64;
constexpr int BOX_BYTES = BOX * BOX * 2;
constexpr int A_BOXES = TILE_M / BOX;
constexpr int B_BOXES = TILE_N / BOX;
constexpr int STAGE_BYTES = (A_BOXES + B_BOXES) * BOX_BYTES;
constexpr int WGMMA_K = 16;
constexpr int CONSUMER_WARPS = TILE_N / WARP_COLS;
// The first thread of the one warp that follows the consumers.
constexpr int PRODUCER_THREAD = 32 * CONSUMER_WARPS;
static_assert(TILE_K == BOX && THREADS == PRODUCER_THREAD + 32);

struct SharedStorage {
    char stages[STAGES][STAGE_BYTES];
    char store_buffers[CONSUMER_WARPS][STORE_BUFFER_BYTES];
    Mbarrier full[STAGES], empty[STAGES];
};
static_assert(sizeof(SharedStorage) <= SHARED_BYTES);

// The swizzle repeats every 1024 bytes, so boxes must be aligned to that.
extern __shared__ __attribute__((aligned(1024))) SharedStorage storage[];

// A position in the ring: the stage to use next, and the parity of the lap.
struct RingPosition {
    int stage = 0, parity = 0;

    __device__ void advance() {
        if (++stage == STAGES) stage = 0, parity ^= 1;
    }
};

// One block's share of a cluster's tile.
struct Work {
    // `problem` is the index in the batch, or with split-K the index of the split.
    int problem, row, col;
    int k_begin, k_tiles;
};

FUNCTION Work work_of(const HopperGemmParams &params, int tile_index, int rank) {
    TileOrigin tile = origin_of_tile(tile_index, params.tiles_m, params.tiles_n);
    Work work;
    work.problem = int(tile.problem);
    work.row = int(tile.row);
    work.col = CLUSTER_BLOCKS * int(tile.col) + rank * TILE_N;
    work.k_begin = work.problem * params.k_per_split;
    int k_left = params.k - work.k_begin;
    int k_count = params.k_per_split ? min(k_left, params.k_per_split) : k_left;
    work.k_tiles = (k_count + BOX - 1) / BOX;
    return work;
}

// The producer. `rank` is the block's place in its cluster.
FUNCTION void load_tiles(const HopperGemmParams &params, const TensorMap &a_map,
                         const TensorMap &b_map, Work work, int rank, RingPosition &ring) {
    int a_problem = params.a_is_batched ? work.problem : 0;
    int b_problem = params.b_is_batched ? work.problem : 0;
    ROLLED for (int k = work.k_begin; k < work.k_begin + work.k_tiles * BOX; k += BOX) {
        // The previous lap's consumers must be done. On the first lap, this returns at once.
        mbarrier_wait(&storage->empty[ring.stage], ring.parity ^ 1);
        Mbarrier *full = &storage->full[ring.stage];
        // These bytes include the half of A that the other block sends.
        mbarrier_arrive_expect_bytes<STAGE_BYTES>(full);
        uint stage = shared_address(storage->stages[ring.stage]);
        // A box's x is along the contiguous dimension.
        UNROLL for (int own = 0; own < A_BOXES / CLUSTER_BLOCKS; own++) {
            constexpr u16 BOTH_BLOCKS = 0b11;
            int box = A_BOXES / CLUSTER_BLOCKS * rank + own;
            int row = work.row + box * BOX;
            tma_load_multicast(stage + box * BOX_BYTES, a_map, params.a_is_k_major ? k : row,
                               params.a_is_k_major ? row : k, a_problem, full, BOTH_BLOCKS);
        }
        UNROLL for (int box = 0; box < B_BOXES; box++) {
            int col = work.col + box * BOX;
            tma_load(stage + (A_BOXES + box) * BOX_BYTES, b_map, params.b_is_k_major ? k : col,
                     params.b_is_k_major ? col : k, b_problem, full);
        }
        ring.advance();
    }
}

// Tells both producers that this warp has read a stage. Lane 0 tells block 0, and lane 1 block 1.
FUNCTION void release_stage(int stage) {
    if (lane_id() < CLUSTER_BLOCKS) mbarrier_arrive_in_block(&storage->empty[stage], lane_id());
}

// The descriptor of the 16 values of k of `step`, in the boxes from `address` on.
template <bool IS_K_MAJOR>
FUNCTION i64 describe_step(uint address, int step) {
    constexpr int LINE_BYTES = 2 * BOX;
    constexpr int STEP_BYTES = WGMMA_K * (IS_K_MAJOR ? 2 : LINE_BYTES);
    // A descriptor counts its address in units of 16 bytes.
    return wgmma_descriptor(address, BOX_BYTES) + step * STEP_BYTES / 16;
}

// A consumer's mainloop. A stage is released only after the next stage's first wgmma has been
// issued, so that the tensor cores never drain.
template <bool A_IS_K_MAJOR, bool B_IS_K_MAJOR>
FUNCTION void multiply_tiles(float sums[THREAD_SUMS], int k_tiles, RingPosition &ring) {
    // The shuffle tells the compiler that this is uniform, so descriptors stay in uniform
    // registers.
    int warpgroup = __shfl_sync(ALL_LANES, THREAD / 128, 0);
    int previous_stage = 0;
    int tiles_done = 0;
    // ptxas serialises the wgmma instructions if any write to the sums falls among them.
    UNROLL for (int at = 0; at < THREAD_SUMS; at++) sums[at] = 0;
    pin_sums<TILE_M>(sums);
    ROLLED do {
        mbarrier_wait(&storage->full[ring.stage], ring.parity);
        uint a = shared_address(storage->stages[ring.stage]);
        uint b = a + (A_BOXES + warpgroup) * BOX_BYTES;
        wgmma_fence();
        UNROLL for (int step = 0; step < BOX / WGMMA_K; step++) {
            wgmma<TILE_M, B_IS_K_MAJOR, A_IS_K_MAJOR>(sums, describe_step<B_IS_K_MAJOR>(b, step),
                                                      describe_step<A_IS_K_MAJOR>(a, step));
            if (step == 0) {
                wgmma_commit();
                // Only this step is still pending afterwards, so the previous stage has been read.
                wgmma_wait<1>();
                if (tiles_done > 0) release_stage(previous_stage);
            }
        }
        wgmma_commit();
        previous_stage = ring.stage;
        ring.advance();
    } while (++tiles_done < k_tiles);
    wgmma_wait<0>();
    pin_sums<TILE_M>(sums);
    release_stage(previous_stage);
}

// The consumers.
FUNCTION void compute_tile(const HopperGemmParams &params, Work work, RingPosition &ring) {
    float sums[THREAD_SUMS];
    switch ((params.a_is_k_major != 0) * 2 + (params.b_is_k_major != 0)) {
        case 0: multiply_tiles<false, false>(sums, work.k_tiles, ring); break;
        case 1: multiply_tiles<false, true>(sums, work.k_tiles, ring); break;
        case 2: multiply_tiles<true, false>(sums, work.k_tiles, ring); break;
        default: multiply_tiles<true, true>(sums, work.k_tiles, ring);
    }
    int warp_col = work.col + warp_id() * WARP_COLS;
    Matrix c = of_problem(params.c, work.problem);
    c.address = address_of(c, work.row, warp_col);
    store_warp_tile(sums, params.epilogue, storage->store_buffers[warp_id()], c,
                    min(params.m - work.row, TILE_M), params.n - warp_col);
}

extern "C" __global__ __cluster_dims__(CLUSTER_BLOCKS, 1, 1) LAUNCH_BOUNDS void run(
    const HopperGemmParams params, const __grid_constant__ TensorMap a_map,
    const __grid_constant__ TensorMap b_map
) {
    if (THREAD < STAGES) {
        mbarrier_init<1>(&storage->full[THREAD]);
        mbarrier_init<CLUSTER_BLOCKS * CONSUMER_WARPS>(&storage->empty[THREAD]);
        fence_mbarrier_init();
    }
    if (THREAD == PRODUCER_THREAD) {
        prefetch_tensor_map(a_map);
        prefetch_tensor_map(b_map);
    }
    cluster_sync();
    // All above may overlap the end of the previous kernel. No global memory was touched.
    wait_for_previous_kernel();

    int rank = blockIdx.x % CLUSTER_BLOCKS;
    int clusters = gridDim.x / CLUSTER_BLOCKS;
    RingPosition ring;
    for (int index = blockIdx.x / CLUSTER_BLOCKS; index < params.tile_count; index += clusters) {
        Work work = work_of(params, index, rank);
        if (THREAD == PRODUCER_THREAD) {
            load_tiles(params, a_map, b_map, work, rank, ring);
        } else if (THREAD < PRODUCER_THREAD) {
            compute_tile(params, work, ring);
        }
    }
    // Neither block may exit while the other can still arrive at its barriers.
    cluster_sync();
}
