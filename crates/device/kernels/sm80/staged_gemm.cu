// C = alpha A Bᵀ + beta C on the f64 tensor cores, for a batch of problems whose factors fit in
// shared memory whole.
//
// A block copies all the factors of its problems at once, and waits once. Then each warp computes
// whole tiles of TILE_M by TILE_N, with no further barrier. Several warps may share a problem.
//
//   shared memory:  | A of problem 0 | B of problem 0 | A of problem 1 | ... | slack |
//
// A tile at an edge reads past its factor, into the next one or into the slack that the planner
// leaves. Those sums are never stored.
#include "params/staged_gemm.h"
#include "ptx/cp_async.h"
#include "sm80/fragments_f64.h"

#include "common/tile_store.h"

using Fragments = F64Fragments<2>;

extern __shared__ __attribute__((aligned(16))) T factors[];

// A factor in shared memory, in padded lines that run along its contiguous dimension.
struct StagedFactor {
    T *start;
    int rows, k, pitch;
    bool is_row_major;

    __device__ T *end() const { return start + pitch * (is_row_major ? rows : k); }

    __device__ SharedTile from_row(int row) const {
        int row_pitch = is_row_major ? pitch : 1;
        return {start + row * row_pitch, row_pitch, is_row_major ? 1 : pitch};
    }

    // This thread is number `thread` of the `threads` that copy it.
    __device__ void start_copy(Matrix source, int thread, int threads) const {
        int line_length = is_row_major ? k : rows;
        i64 entry_stride = is_row_major ? source.col_stride : source.row_stride;
        i64 line_stride = is_row_major ? source.row_stride : source.col_stride;
        // Dividing in f32 is quicker than in integers, and exact for numbers this small.
        float reciprocal = __frcp_rn(float(line_length));
        ROLLED for (int index = thread; index < rows * k; index += threads) {
            uint line = uint((index + 0.5f) * reciprocal);
            uint position = index - line * line_length;
            i64 address = source.address + line * line_stride + position * entry_stride;
            cp_async<SCALAR_BYTES>(shared_address(start + line * pitch + position), address, true);
        }
    }
};

// The factors of the block's problem number `own`.
FUNCTION StagedFactor staged_a(const StagedGemmParams &params, int own) {
    T *start = factors + own * params.entries_per_problem;
    return {start, params.m, params.k, params.a_pitch, has(params.a.flags, ROW_MAJOR)};
}
FUNCTION StagedFactor staged_b(const StagedGemmParams &params, int own) {
    T *start = staged_a(params, own).end();
    return {start, params.n, params.k, params.b_pitch, has(params.b.flags, ROW_MAJOR)};
}

KERNEL(StagedGemmParams) {
    int m = params.m, n = params.n, k = params.k;
    i64 first_problem = BLOCK * params.problems_per_block;
    int problems = int(min64(params.problem_count - first_problem, params.problems_per_block));
    // A team is the warps that share a problem.
    int team_warps = 1 << params.log2_team_warps;
    int team = warp_id() >> params.log2_team_warps;
    int teams = WARPS >> params.log2_team_warps;

    ROLLED for (int own = team; own < problems; own += teams) {
        int threads = 32 * team_warps;
        int thread = THREAD & (threads - 1);
        i64 problem = first_problem + own;
        staged_a(params, own).start_copy(of_problem(params.a, problem), thread, threads);
        staged_b(params, own).start_copy(of_problem(params.b, problem), thread, threads);
    }
    cp_async_commit();
    cp_async_wait_block<0>();

    int padded_m = (m + TILE_M - 1) / TILE_M * TILE_M;
    ROLLED for (int own = team; own < problems; own += teams) {
        StagedFactor a = staged_a(params, own);
        StagedFactor b = staged_b(params, own);
        // The team's warps take the tiles in turn, down the columns.
        int row = (warp_id() & (team_warps - 1)) * TILE_M;
        ROLLED for (int col = 0;; row += team_warps * TILE_M) {
            ROLLED while (row >= padded_m) row -= padded_m, col += TILE_N;
            if (col >= n) break;
            T sums[THREAD_M][THREAD_N] = {};
            ROLLED for (int first_k = 0; first_k < k; first_k += Fragments::STEP_K) {
                Fragments fragments;
                fragments.load(a.from_row(row), b.from_row(col), first_k);
                if (first_k + Fragments::STEP_K > k) fragments.truncate(k - first_k);
                fragments.multiply(sums, has(params.a.flags, CONJUGATED),
                                   has(params.b.flags, CONJUGATED));
            }
            // Storing is much of the work, and is quicker if the flags are a constant zero.
            if (has(params.c.flags, LOWER | UPPER)) {
                Matrix c = of_problem(params.c, first_problem + own);
                store_tile(sums, params.epilogue, c, c.flags, row, m, col, n);
            } else {
                Matrix c = of_problem(params.c, first_problem + own);
                store_tile(sums, params.epilogue, c, 0u, row, m, col, n);
            }
        }
    }
}
