// Scales some rows of a factor, rounds them to integers, and stores a plane of their residues for each
// modulus. A plane's rows are contiguous along k, and padded with zeros to whole tiles.
//
// No wide integer is divided. With bytes b_i, it is congruent to the sum of b_i (256^i mod p), which
// dp4a gives for four bytes at once, and which is small enough for `centred_residue`.
//
//   planes:  | plane 0: row 0, row 1, ... | plane 1: row 0, row 1, ... |      a row has `pitch` bytes
//
// A block's tile passes through shared memory, so that both loads and stores are contiguous.
#include "emulation/modular.h"
#include "params/moduli.h"
#include "params/residues.h"

#if defined(F64) || defined(C64)
typedef unsigned long long Integer;
FUNCTION Integer nearest_integer(R x, double scale) { return __double2ll_rn(x * scale); }
#else
typedef uint Integer;
FUNCTION Integer nearest_integer(R x, double scale) { return __double2int_rn(x * scale); }
#endif
// Added to an integer, it makes that positive. Each plane's `offset` takes it away again.
constexpr Integer BIAS = Integer(1) << (8 * sizeof(Integer) - 2);

constexpr int PARTS = SCALAR_BYTES / REAL_BYTES;
// The entries of a row that one thread stores.
constexpr int CHUNK = TILE_M * TILE_K / THREADS;
constexpr int CHUNKS = TILE_K / CHUNK;

SHARED(Integer, tile, PARTS * TILE_K * (TILE_M + 2));

// The padding keeps both orders of access free of bank conflicts.
FUNCTION Integer &slot(int part, int line, int depth) {
    return tile[part * TILE_K * (TILE_M + 2) + depth * (TILE_M + 1) + depth / CHUNK * 2 + line];
}

// Adds the products of the unsigned bytes of `digits` and the signed ones of `weights`.
FUNCTION int add_digits(int sum, uint digits, uint weights) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(digits), "r"(weights));
    return sum;
}

KERNEL(ResiduesParams) {
    if (load_u32(params.verdict) == 0u) return;
    Matrix factor = params.factor;
    bool is_k_major = has(factor.flags, ROW_MAJOR);
    // Adjacent blocks read adjacent memory.
    int across = is_k_major ? params.pitch / TILE_K : (params.lines + TILE_M - 1) / TILE_M;
    int inner = int(BLOCK) % across, outer = int(BLOCK) / across;
    int first_line = (is_k_major ? outer : inner) * TILE_M;
    int first_depth = (is_k_major ? inner : outer) * TILE_K;

    auto line_of = [&](int item) { return is_k_major ? (THREAD + item * THREADS) / TILE_K : THREAD % TILE_M; };
    auto depth_of = [&](int item) { return is_k_major ? THREAD % TILE_K : (THREAD + item * THREADS) / TILE_M; };
    T entries[CHUNK];
    UNROLL for (int item = 0; item < CHUNK; item++) {
        int line = min(first_line + line_of(item), params.lines - 1);
        entries[item] = load(address_of(factor, line, min(first_depth + depth_of(item), params.k - 1)));
    }
    UNROLL for (int item = 0; item < CHUNK; item++) {
        T entry = as_viewed(factor, entries[item]);
        double scale = global<double>(params.scales + 8 * min(first_line + line_of(item), params.lines - 1));
        if (first_depth + depth_of(item) >= params.k) scale = 0;
        UNROLL for (int part = 0; part < PARTS; part++) {
            slot(part, line_of(item), depth_of(item)) = nearest_integer(part == 0 ? re(entry) : im(entry), scale) + BIAS;
        }
    }
    barrier();

    int line = THREAD / CHUNKS, depth = THREAD % CHUNKS * CHUNK;
    if (first_line + line >= params.lines) return;
    Integer integers[CHUNK][PARTS];
    UNROLL for (int at = 0; at < CHUNK; at++) {
        UNROLL for (int part = 0; part < PARTS; part++) integers[at][part] = slot(part, line, depth + at);
    }
    i64 target = params.planes + i64(first_line + line) * params.pitch + first_depth + depth;
    ROLLED for (int index = 0; index < PLANES; index++, target += params.plane_bytes) {
        const Plane &plane = ALL_PLANES[index];
        auto residue = [&](int at) {
            int sum = plane.offset;
            UNROLL for (int part = 0; part < PARTS; part++) {
                UNROLL for (int word = 0; word < sizeof(Integer) / 4; word++) {
                    sum = add_digits(sum, uint(integers[at][part] >> (32 * word)), plane.digit_weights[part][word]);
                }
            }
            return centred_residue(sum, plane.modulus);
        };
        struct __attribute__((aligned(CHUNK))) { uint words[CHUNK / 4]; } bytes;
        UNROLL for (int at = 0; at < CHUNK; at += 4) {
            uint early = pair_of_bytes(residue(at), residue(at + 1));
            bytes.words[at / 4] = __byte_perm(early, pair_of_bytes(residue(at + 2), residue(at + 3)), 0x5410);
        }
        global<decltype(bytes)>(target) = bytes;
    }
}
