// A panel in registers. Each thread has TILE_M rows of it, which rotate as common/panel.h describes.
//
//   team      the threads of a warp that share a panel. There are at least TILE_N
//   group     the teams of a block that do
//   cluster   on Hopper, CLUSTER_BLOCKS blocks that share one taller panel
//
// A step combines a value from every thread, one level after another.
#pragma once
#include "common/panel.h"
#include "params/panel.h"
#include "ptx/shuffle.h"

#define ALL_ROWS UNROLL for (int own = 0; own < TILE_M; own++)

#if defined(CLUSTER_LU_PANEL) || defined(CLUSTER_QR_PANEL)
#define IN_CLUSTER
#include "sm90/cluster_exchange.h"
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

// What the panel lacks of the registers becomes zeros.
FUNCTION void load_panel(T entries[TILE_M][TILE_N], Matrix a, const Member &member, int cols) {
    ALL_ROWS {
        int own_cols = member.row(own) < member.rows ? cols : 0;
        i64 row_start = address_of(a, member.row(own), 0);
        ALL_COLS entries[own][col] = col < own_cols ? load(row_start + col * a.col_stride) : ZERO;
    }
}

FUNCTION void store_row(const T entries[TILE_N], Matrix a, int row, const PanelParams &params,
                        int strip_cols) {
    i64 row_start = address_of(a, row, 0);
    ALL_COLS {
        int target = rotated_col(col, params.steps, strip_cols);
        if (target < params.cols) store_scalar(row_start + target * a.col_stride, entries[col]);
    }
}
