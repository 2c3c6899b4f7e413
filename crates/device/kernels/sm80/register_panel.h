// A panel in registers. Each thread has TILE_M rows of it, which rotate as common/panel.h describes.
//
//   team      the threads of a warp that share a panel. There are at least TILE_N
//   group     the teams of a block that do
//   cluster   on Hopper, CLUSTER_BLOCKS blocks that share one taller panel
//
// A step combines a value from every thread, one level after another. Each level has two buffers
// that take turns, so it needs only one barrier.
#pragma once
#include "common/panel.h"
#include "params/panel.h"
#include "ptx/registers.h"

#define ALL_ROWS UNROLL for (int own = 0; own < TILE_M; own++)

#if defined(CLUSTER_LU_PANEL) || defined(CLUSTER_QR_PANEL)
#define IN_CLUSTER
#include "ptx/mbarrier.h"
// The hardware runs a cluster's blocks at the same time, so they may wait for each other.
#undef LAUNCH_BOUNDS
#define LAUNCH_BOUNDS __launch_bounds__(THREADS, BLOCKS_PER_SM) __cluster_dims__(CLUSTER_BLOCKS, 1, 1)
static_assert(CLUSTER_BLOCKS == WARPS, "each warp writes to one block");

// What lies where `own` does, in the shared memory of the cluster's block `rank`.
template <class Type> FUNCTION Type &in_block(int rank, Type &own) {
    Type *other;
    asm("mapa.u64 %0, %1, %2;" : "=l"(other) : "l"(&own), "r"(rank));
    return *other;
}
#endif

constexpr int MAX_TEAMS = THREADS / TILE_N;

struct Member {
    int group_threads, team_threads, teams_in_group;
    // This thread in its group and in its team; its team, and its group's first, in the block.
    int index, lane, team, first_team;
    // Its block in the cluster.
    int rank = 0;
    i64 problem;
    // Zero in a group without a problem, which still takes part in the barriers.
    int rows;

    __device__ Member(const PanelParams &params) {
#ifdef IN_CLUSTER
        int log2_group_threads = LOG2_THREADS;
        problem = BLOCK / CLUSTER_BLOCKS;
        rank = blockIdx.x % CLUSTER_BLOCKS;
#else
        int log2_group_threads = params.log2_group_threads;
        problem = BLOCK * (THREADS >> log2_group_threads) + (THREAD >> log2_group_threads);
#endif
        int log2_team_threads = TILE_N == 32 ? 5 : min(log2_group_threads, 5);
        group_threads = 1 << log2_group_threads;
        team_threads = 1 << log2_team_threads;
        teams_in_group = group_threads >> log2_team_threads;
        index = THREAD & (group_threads - 1);
        lane = THREAD & (team_threads - 1);
        team = THREAD >> log2_team_threads;
        first_team = team & -teams_in_group;
        rows = problem < params.problem_count ? int(params.rows) : 0;
        if (rows == 0) problem = 0;
    }

    __device__ int row(int own) const { return (rank * TILE_M + own) * group_threads + index; }
};

FUNCTION T from_other_lane(T value, int lane_mask) {
    R real = __shfl_xor_sync(ALL_LANES, re(value), lane_mask);
    return from_parts(real, __shfl_xor_sync(ALL_LANES, im(value), lane_mask));
}

// What the panel lacks of the registers becomes zeros.
FUNCTION void load_panel(T entries[TILE_M][TILE_N], Matrix a, const Member &member, int cols) {
    ALL_ROWS {
        int own_cols = member.row(own) < member.rows ? cols : 0;
        i64 row_start = address_of(a, member.row(own), 0);
        ALL_COLS entries[own][col] = col < own_cols ? load(row_start + col * a.col_stride) : ZERO;
    }
#ifdef IN_CLUSTER
    // No block's shared memory may be written before that block has started.
    cluster_sync();
#endif
}

// Adds `factor` times `others` to a row, and rotates it. `finished` replaces its first entry.
FUNCTION void update_and_rotate(T row[TILE_N], T factor, const T others[TILE_N], T finished) {
    ALL_COLS if (col > 0) row[col - 1] = add_product(row[col], factor, others[col]);
    row[TILE_N - 1] = finished;
}

FUNCTION void store_row(const T entries[TILE_N], Matrix a, int row, const PanelParams &params) {
    i64 row_start = address_of(a, row, 0);
    ALL_COLS {
        int target = rotated_col(col, params.steps);
        if (target < params.cols) store_scalar(row_start + target * a.col_stride, entries[col]);
    }
}
