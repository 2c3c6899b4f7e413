// A consumer's mainloop in fp8, as a part of sm90/gemm.cu.
//
// The tensor cores keep only about 14 bits of a sum of fp8 products. So they start afresh at each
// step, which has 128 values of k, and ordinary f32 additions promote their partial sums to the real
// ones. While one warpgroup adds, the other has the tensor cores. A tile of 256 rows is done in two
// halves, because the registers hold only half a tile of partial sums beside the real ones.
//
// The additions take most of the time for which the other warpgroup keeps the tensor cores busy. So
// whatever the next step needs is done before them, while the wgmma instructions run: its barrier
// is tested, and its scales are loaded.
//
// On an H200, making the warpgroups take strict turns gained nothing, and keeping B in registers lost 10%.
//
// Scales for blocks of 128 along k cost nothing more: the addition becomes a multiply-add.
#pragma once

constexpr int ROW_PARTS = TILE_M / WGMMA_M;
// The rows of A that share a scale.
constexpr int SCALE_ROWS = 128;

// The scales of one step: for each part of the rows, and for each of the lane's two columns.
struct StepScales {
    i64 a_addresses[ROW_PARTS], b_addresses[2];
    float a[ROW_PARTS], b[2];

    __device__ void load_first(const HopperGemmParams &params, const HopperFusion &fusion, Work work) {
        Vector of_a = of_problem(fusion.finish.row_scales, work.problem);
        Vector of_b = of_problem(fusion.finish.col_scales, work.problem);
        UNROLL for (int part = 0; part < ROW_PARTS; part++) {
            int row = min(work.row + part * WGMMA_M, params.m - 1);
            a_addresses[part] = of_a.address + row / SCALE_ROWS * of_a.stride;
        }
        UNROLL for (int half = 0; half < 2; half++) {
            int col = work.col + uniform_warp_id() * WARP_COLS + half * 8 + lane_id() / 4;
            int block = min(col, params.n - 1) >> fusion.log2_scale_cols;
            b_addresses[half] = of_b.address + block * of_b.stride;
        }
        load_after(fusion, work.first_step);
    }

    // Loads those that come `steps` steps later.
    __device__ void load_after(const HopperFusion &fusion, int steps) {
        UNROLL for (int part = 0; part < ROW_PARTS; part++) {
            a[part] = global<float>(a_addresses[part] += steps * fusion.a_scale_step);
        }
        UNROLL for (int half = 0; half < 2; half++) {
            b[half] = global<float>(b_addresses[half] += steps * fusion.b_scale_step);
        }
    }
};

template <bool A_IS_E5M2, bool B_IS_E5M2, bool HAS_SCALES>
FUNCTION void multiply_and_promote(const HopperGemmParams &params, const HopperFusion &fusion,
                                   float sums[THREAD_SUMS], Work work, RingPosition &ring) {
    StepScales scales;
    if constexpr (HAS_SCALES) scales.load_first(params, fusion, work);
    float partial[WGMMA_SUMS];
    UNROLL for (int at = 0; at < WGMMA_SUMS; at++) partial[at] = 0;
    UNROLL for (int at = 0; at < THREAD_SUMS; at++) sums[at] = 0;
    uint a_offset = offset_of_a(params, work);
    uint b_offset = offset_of_b(params, work, uniform_warp_id() / 4);
    int steps_left = work.steps;
    bool has_arrived = false;
    ROLLED do {
        float scale[ROW_PARTS][2];
        if (!has_arrived) mbarrier_wait(ring.full, ring.parity);
        Mbarrier empty = ring.empty();
        UNROLL for (int part = 0; part < ROW_PARTS; part++) {
            uint part_offset = a_offset + part * WGMMA_M * LINE_BYTES;
            auto a = [&](int index) { return describe_operand<true>(ring, part_offset, index); };
            auto b = [&](int index) { return describe_operand<true>(ring, b_offset, index); };
            pin_sums(partial);
            wgmma_fence();
            wgmma<B_IS_E5M2, A_IS_E5M2, false>(partial, b(0), a(0));
            UNROLL for (int index = 1; index < WGMMAS_PER_STAGE; index++) {
                wgmma<B_IS_E5M2, A_IS_E5M2, true>(partial, b(index), a(index));
            }
            wgmma_commit();
            if (HAS_SCALES && part == 0) {
                UNROLL for (int at = 0; at < 2 * ROW_PARTS; at++) {
                    scale[at / 2][at % 2] = scales.a[at / 2] * scales.b[at % 2];
                }
                if (steps_left > 1) scales.load_after(fusion, 1);
            }
            if (part == ROW_PARTS - 1) {
                ring.advance(params);
                has_arrived = mbarrier_test(ring.full, ring.parity);
            }
            wgmma_wait<0>();
            pin_sums(partial);
            if (part == ROW_PARTS - 1) release_stage(params, empty);
            UNROLL for (int at = 0; at < WGMMA_SUMS; at++) {
                float &sum = sums[part * WGMMA_SUMS + at];
                sum = HAS_SCALES ? fmaf(scale[part][at / 2 % 2], partial[at], sum) : sum + partial[at];
            }
        }
    } while (--steps_left > 0);
}

// The planner gives scales for blocks only to two factors of e4m3, and to tiles that fit the blocks.
FUNCTION void multiply_fp8_tiles(const HopperGemmParams &params, const HopperFusion &fusion,
                                 float sums[THREAD_SUMS], Work work, RingPosition &ring) {
    uint flags = fusion.finish.flags;
    if (SCALE_ROWS % WGMMA_M == 0 && has(flags, HAS_BLOCK_SCALES)) {
        multiply_and_promote<false, false, true>(params, fusion, sums, work, ring);
    } else if (!has(flags, HAS_E5M2_A | HAS_E5M2_B)) {
        multiply_and_promote<false, false, false>(params, fusion, sums, work, ring);
    } else if (!has(flags, HAS_E5M2_A)) {
        multiply_and_promote<false, true, false>(params, fusion, sums, work, ring);
    } else if (!has(flags, HAS_E5M2_B)) {
        multiply_and_promote<true, false, false>(params, fusion, sums, work, ring);
    } else {
        multiply_and_promote<true, true, false>(params, fusion, sums, work, ring);
    }
}
