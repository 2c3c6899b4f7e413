// One step of an f64 or c64 product on the tensor cores. sm80/pipeline.h describes the members.
//
// A complex product is done as a real one. A and C have a column for each part, and an entry of B
// stands for the 2 by 2 matrix [re im; -im re].
#pragma once
#include "ptx/mma.h"
#include "sm80/shared_tile.h"
#include "sm80/tensor_layout.h"

// A step covers QUADS groups of four real values of k. A lane supplies one value of each group.
template <int QUADS>
struct F64Fragments {
    static constexpr int PARTS = SCALAR_BYTES / REAL_BYTES;
    static constexpr int STEP_K = 4 * QUADS / PARTS;
    static constexpr bool KEEPS_ORDER = true;
    static constexpr int COL_MAJOR_PAD = 4;
    static constexpr int ROW_MAJOR_PAD = 4 / PARTS;
    static constexpr bool HAS_LOOP_PER_ORDER = true;
    static constexpr bool CONJUGATES = true;
    // The instructions across a warp's part of the tile.
    static constexpr int MMAS_N = WARP_N * PARTS / 8;

    R a[QUADS][THREAD_M], b[MMAS_N][QUADS];

    __device__ void load(SharedTile a_tile, SharedTile b_tile, int first_k) {
        int lane_k = lane_id() % 4;
        int lane_col = lane_id() / 4;
        auto own_a = a_tile.parts_from(row_of(0), lane_k / PARTS, lane_k % PARTS);
        auto own_b = b_tile.parts_from(warp_col() + lane_col / PARTS, lane_k / PARTS,
                                       (lane_k ^ lane_col) % PARTS);
        UNROLL for (int quad = 0; quad < QUADS; quad++) {
            int k = first_k + quad * 4 / PARTS;
            UNROLL for (int j = 0; j < MMAS_N; j++) b[j][quad] = own_b(j * 8 / PARTS, k);
            UNROLL for (int i = 0; i < THREAD_M; i++) a[quad][i] = own_a(i * 8, k);
        }
    }

    // Zeroes all but the first `k_count` values of k.
    __device__ void truncate(int k_count) {
        UNROLL for (int quad = 0; quad < QUADS; quad++) {
            if (quad * 4 / PARTS + lane_id() % 4 / PARTS >= k_count) {
                UNROLL for (int j = 0; j < MMAS_N; j++) b[j][quad] = 0;
                UNROLL for (int i = 0; i < THREAD_M; i++) a[quad][i] = 0;
            }
        }
    }

    __device__ void multiply(T sums[THREAD_M][THREAD_N], bool conjugates_a, bool conjugates_b) {
#ifdef COMPLEX
        // Which entry of B's 2 by 2 matrix this lane holds. Both conjugations fold into its sign.
        bool is_second_row = THREAD % 2;
        bool is_second_col = lane_id() / 4 % 2;
        bool negates = (is_second_row && !is_second_col) ^ (is_second_row && conjugates_a) ^
                       (is_second_row != is_second_col && conjugates_b);
        UNROLL for (int at = 0; at < QUADS * MMAS_N; at++) {
            b[at / QUADS][at % QUADS] = negate_if(negates, b[at / QUADS][at % QUADS]);
        }
#endif
        UNROLL for (int i = 0; i < THREAD_M; i += 2) {
            UNROLL for (int j = 0; j < MMAS_N; j++) {
#ifdef COMPLEX
                R &top0 = sums[i][j].x, &top1 = sums[i][j].y;
                R &bottom0 = sums[i + 1][j].x, &bottom1 = sums[i + 1][j].y;
#else
                R &top0 = sums[i][2 * j], &top1 = sums[i][2 * j + 1];
                R &bottom0 = sums[i + 1][2 * j], &bottom1 = sums[i + 1][2 * j + 1];
#endif
                if constexpr (QUADS == 1) {
                    mma_f64(top0, top1, bottom0, bottom1, a[0][i], a[0][i + 1], b[j][0]);
                } else {
                    mma_f64(top0, top1, bottom0, bottom1, a[0][i], a[0][i + 1], a[1][i],
                            a[1][i + 1], b[j][0], b[j][1]);
                }
            }
        }
    }
};
