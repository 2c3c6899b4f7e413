// Rebuilds a block of the integer product from its residues by the Chinese remainder theorem, undoes
// the scaling, and runs gemm's epilogue.
//
// With residues r_i, their weights w_i and the product P of the moduli, an entry is S - round(S / P) P
// for S = sum(r_i w_i). Each weight is cut into limbs so short that every sum below is exact.
#include "common/epilogue.h"
#include "emulation/modular.h"
#include "params/moduli.h"
#include "params/reconstruct.h"

constexpr int PARTS = SCALAR_BYTES / REAL_BYTES;
// A thread loads a word from each plane, which has four entries of a column.
constexpr int ENTRIES = 4;

SHARED(double, integers, PARTS * ENTRIES * THREADS);

FUNCTION double inverse_of_power(double power) { return __hiloint2double(0x7fe00000 - __double2hiint(power), 0); }

KERNEL(ReconstructParams) {
    if (load_u32(params.verdict) == 0u) return;
    // A plane is a tight matrix with `pitch` rows, and has under 2^31 entries.
    uint first = uint(BLOCK) * (ENTRIES * THREADS), end = params.pitch * params.n;
    uint words[PLANES];
    UNROLL for (int plane = 0; plane < PLANES; plane++) {
        words[plane] = load_u32(params.planes + i64(plane) * end + min(first + ENTRIES * THREAD, end - ENTRIES));
    }
    ROLLED for (int entry = 0; entry < ENTRIES; entry++) {
        double sums[PARTS][LIMBS] = {};
        UNROLL for (int plane = 0; plane < PLANES; plane++) {
            double residue = (signed char)words[plane];
            words[plane] >>= 8;
            UNROLL for (int part = 0; part < PARTS; part++) {
                UNROLL for (int limb = 0; limb < LIMBS; limb++) {
                    sums[part][limb] = fma(residue, ALL_PLANES[plane].weights[part][limb], sums[part][limb]);
                }
            }
        }
        UNROLL for (int part = 0; part < PARTS; part++) {
            double multiple = rint((sums[part][0] + sums[part][1]) * INVERSE_OF_PRODUCT);
            double limbs[3] = {};
            UNROLL for (int limb = 0; limb < LIMBS; limb++) {
                limbs[limb] = fma(-multiple, LIMBS_OF_PRODUCT[limb], sums[part][limb]);
            }
            // Fast2Sum recovers what the first sum loses, so an integer that f64 holds comes out exactly.
            double high = limbs[0] + limbs[1];
            double low = LIMBS > 2 ? limbs[0] - high + limbs[1] + limbs[2] : 0;
            integers[(part * THREADS + THREAD) * ENTRIES + entry] = high + low;
        }
    }
    barrier();

    // Adjacent threads store adjacent entries.
    T sums[ENTRIES], old[ENTRIES];
    i64 addresses[ENTRIES];
    UNROLL for (int entry = 0; entry < ENTRIES; entry++) {
        int own = THREAD + entry * THREADS;
        int col = (first + own) / uint(params.pitch), row = first + own - col * params.pitch;
        addresses[entry] = 0;
        if (row >= params.m || col >= params.n) continue;
        addresses[entry] = address_of(params.c, row, col);
        old[entry] = ZERO;
        if (reads_c(params.epilogue)) old[entry] = load(addresses[entry]);
        double scale = inverse_of_power(global<double>(params.row_scales + 8 * row)) *
                       inverse_of_power(global<double>(params.col_scales + 8 * col));
        sums[entry] = from_parts(R(integers[own] * scale), R(integers[(PARTS - 1) * THREADS * ENTRIES + own] * scale));
    }
    UNROLL for (int entry = 0; entry < ENTRIES; entry++) {
        if (addresses[entry] != 0) store_scalar(addresses[entry], finish(params.epilogue, sums[entry], old[entry], false));
    }
}
