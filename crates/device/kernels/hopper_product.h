// C = alpha A B' + beta C on 16-bit inputs, for sm_90a. A and B are reached through tensor maps.
//
// Blocks come in clusters of two, which stay resident and take tile after tile. A block computes
// ROWS by COLS entries. Its partner has the next columns, so each fetches half of A's tile for both.
// One warp has the copy engine fill the stages, and two warpgroups multiply them.
//
// The instruction's rows are C's columns, so that a lane's neighbouring sums are neighbours in C.

// A box is 64 by 64 entries, in swizzled lines of 128 bytes that run the contiguous way.
#define BOX 64
#define BOX_BYTES (BOX * BOX * 2)
#define STAGE_BYTES ((ROWS + COLS) / BOX * BOX_BYTES)
#define WARPS 8
#define SUMS (ROWS / 2)
// On their way out, a warp's sums pass through 16 padded columns of this many rows.
#define PIECE 32
#define PIECE_PITCH (PIECE + 8)
#define BAND 8

#ifdef F16
#define INPUT "f16"
#else
#define INPUT "bf16"
#endif

struct __attribute__((aligned(64))) TensorMap {
    i64 opaque[16];
};

struct Shared {
    char stages[STAGES][STAGE_BYTES];
    float pieces[WARPS][16 * PIECE_PITCH];
    i64 full[STAGES], empty[STAGES];
};

extern __shared__ __attribute__((aligned(1024))) Shared shared[];

FUNCTION uint slot(const void *pointer) { return uint(__cvta_generic_to_shared(pointer)); }

// The stage to use next, and how often the ring has gone round.
struct Ring {
    int stage = 0, phase = 0;

    __device__ void turn() {
        if (++stage == STAGES) stage = 0, phase ^= 1;
    }
};

FUNCTION void await(i64 *barrier, int phase) {
    asm volatile("{ .reg .pred done;\n"
                 "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
                 "@!done bra again; }"
                 :: "r"(slot(barrier)), "r"(phase) : "memory");
}

// Tells both blocks that this warp has read a stage.
FUNCTION void release(int stage) {
    if (THREAD % 32 >= 2) return;
    asm volatile("{ .reg .b32 theirs;\n"
                 "mapa.shared::cluster.u32 theirs, %0, %1;\n"
                 "mbarrier.arrive.shared::cluster.b64 _, [theirs]; }"
                 :: "r"(slot(&shared->empty[stage])), "r"(THREAD % 32) : "memory");
}

FUNCTION void meet_partner() {
    asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory");
}

#define FETCH "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"

template <bool FOR_BOTH>
FUNCTION void fetch(const TensorMap &map, Array a, int problem, int row, int depth, int stage, int box) {
    uint to = slot(shared->stages[stage] + box * BOX_BYTES), full = slot(&shared->full[stage]);
    int x = a.cs == 2 ? depth : row, y = a.cs == 2 ? row : depth, z = a.spacing ? problem : 0;
    if constexpr (FOR_BOTH) {
        asm volatile(FETCH ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(full), "h"(u16(3)) : "memory");
    } else {
        asm volatile(FETCH " [%0], [%1, {%2, %3, %4}], [%5];"
                     :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(full) : "memory");
    }
}

// The descriptor of 16 depths of the boxes from `address` on: the distances from a box to the next
// and from eight lines to the next, and the swizzle.
template <bool BY_ROWS>
FUNCTION i64 describe(uint address, int step) {
    i64 layout = i64(BOX_BYTES >> 4) << 16 | i64(1024 >> 4) << 32 | i64(1) << 62;
    return layout | ((address + step * (BY_ROWS ? 32 : 16 * 128)) & 0x3ffff) >> 4;
}

#define EIGHT(at) "+f"(sums[at]), "+f"(sums[at + 1]), "+f"(sums[at + 2]), "+f"(sums[at + 3]), \
    "+f"(sums[at + 4]), "+f"(sums[at + 5]), "+f"(sums[at + 6]), "+f"(sums[at + 7])
#define QUARTER(at) EIGHT(at), EIGHT(at + 8), EIGHT(at + 16), EIGHT(at + 24)

template <bool A_BY_ROWS, bool B_BY_ROWS>
FUNCTION void multiply(float sums[SUMS], uint a, uint b, int step) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n256k16.f32." INPUT "." INPUT " {"
        "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, "
        "%13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, "
        "%26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, "
        "%39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, "
        "%52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, "
        "%65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, "
        "%78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, "
        "%91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, "
        "%104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, "
        "%117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
        "}, %128, %129, 1, 1, 1, %130, %131;"
        : QUARTER(0), QUARTER(32), QUARTER(64), QUARTER(96)
        : "l"(describe<B_BY_ROWS>(b, step)), "l"(describe<A_BY_ROWS>(a, step)),
          "n"(B_BY_ROWS ? 0 : 1), "n"(A_BY_ROWS ? 0 : 1));
}

// A stage is given back once the next one's products have been issued.
template <bool A_BY_ROWS, bool B_BY_ROWS>
FUNCTION void accumulate(float sums[SUMS], Ring &ring, int stages) {
    int previous = 0, done = 0;
    // The assembler lets the instructions overlap only if nothing else sets the sums among them.
    UNROLL for (int at = 0; at < SUMS; at++) sums[at] = 0;
    asm volatile("" : QUARTER(0), QUARTER(32), QUARTER(64), QUARTER(96));
    ROLLED do {
        await(&shared->full[ring.stage], ring.phase);
        uint a = slot(shared->stages[ring.stage]), b = a + (ROWS / BOX + THREAD / 128) * BOX_BYTES;
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL for (int step = 0; step < BOX / 16; step++) {
            multiply<A_BY_ROWS, B_BY_ROWS>(sums, a, b, step);
        }
        asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (done > 0) release(previous);
        previous = ring.stage;
        ring.turn();
    } while (++done < stages);
    asm volatile("wgmma.wait_group.sync.aligned 0;"
                 : QUARTER(0), QUARTER(32), QUARTER(64), QUARTER(96) :: "memory");
    release(previous);
}

FUNCTION uint narrowed_pair(float low, float high) {
    uint pair;
    asm("cvt.rn." INPUT "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

// Sets the warp's 16 columns of the tile that starts at `c`, as far as it has `rows` and `cols`.
FUNCTION void store_sums(float sums[SUMS], Array c, int rows, int cols, bool is_wide, float alpha,
                         float beta) {
    int group = THREAD % 32 / 4, member = THREAD % 4, first_col = THREAD / 32 * 16 + group;
    float *line = shared->pieces[THREAD / 32] + group * PIECE_PITCH;
    bool takes_vectors = !is_wide && beta == 0 && c.rs == 2 && ((c.address | c.cs) & 15) == 0;
    ROLLED for (int piece = 0; piece * PIECE < rows; piece++) {
        __syncwarp();
        UNROLL for (int which = 0; which < ROWS / PIECE; which++) {
            if (which == piece) UNROLL for (int at = 0; at < PIECE / 2; at += 2) {
                float *pair = sums + which * PIECE / 2 + at;
                float *to = line + at / 2 % 2 * 8 * PIECE_PITCH + at / 4 * 8 + member * 2;
                *(float2 *)to = {pair[0], pair[1]};
            }
        }
        __syncwarp();
        UNROLL for (int col = 0; col < 16; col += 8) {
            int row = piece * PIECE + member * 8, count = first_col + col < cols ? rows - row : 0;
            float *from = line + col * PIECE_PITCH + member * 8;
            i64 to = entry(c, row, first_col + col);
            if (takes_vectors && count >= 8) {
                float4 low = *(float4 *)from, high = *(float4 *)(from + 4);
                AT(uint4, to) = {narrowed_pair(alpha * low.x, alpha * low.y),
                                 narrowed_pair(alpha * low.z, alpha * low.w),
                                 narrowed_pair(alpha * high.x, alpha * high.y),
                                 narrowed_pair(alpha * high.z, alpha * high.w)};
                continue;
            }
            float old[8];
            UNROLL for (int i = 0; i < 8; i++) {
                old[i] = i < count && beta != 0 ? load_output(is_wide, to + i * c.rs) : 0;
            }
            UNROLL for (int i = 0; i < 8; i++) {
                if (i < count) store_output(is_wide, to + i * c.rs, alpha * from[i] + beta * old[i]);
            }
        }
    }
}

extern "C" __global__ __cluster_dims__(2, 1, 1) __launch_bounds__(THREADS, 1) void run(
    const Args args, const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap b_map
) {
    if (THREAD < STAGES) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                     "mbarrier.init.shared::cta.b64 [%1], %2;\n"
                     "fence.mbarrier_init.release.cluster;"
                     :: "r"(slot(&shared->full[THREAD])), "r"(slot(&shared->empty[THREAD])),
                        "n"(2 * WARPS) : "memory");
    }
    meet_partner();

    // `chunk` and `count` are the clusters' tiles down C and across it, and `split` all of them.
    int down = int(args.chunk), across = int(args.count), half = blockIdx.x % 2;
    int stages = int(pieces(args.k, BOX));
    Ring ring;
    for (int index = blockIdx.x / 2; index < int(args.split); index += gridDim.x / 2) {
        int problem = index / (down * across), tile = index % (down * across);
        int band = tile / (BAND * across), within = tile % (BAND * across);
        int height = min(down - band * BAND, BAND);
        int row = (band * BAND + within % height) * ROWS, col = (within / height * 2 + half) * COLS;
        if (THREAD == 32 * WARPS) {
            ROLLED for (int depth = 0; depth < stages * BOX; depth += BOX) {
                await(&shared->empty[ring.stage], ring.phase ^ 1);
                asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                             :: "r"(slot(&shared->full[ring.stage])), "n"(STAGE_BYTES) : "memory");
                UNROLL for (int at = 0; at < 2; at++) {
                    int box = 2 * half + at;
                    fetch<true>(a_map, args.a, problem, row + box * BOX, depth, ring.stage, box);
                    fetch<false>(b_map, args.b, problem, col + at * BOX, depth, ring.stage, 4 + at);
                }
                ring.turn();
            }
        } else if (THREAD < 32 * WARPS) {
            float sums[SUMS];
            switch ((args.a.cs == 2) * 2 + (args.b.cs == 2)) {
                case 0: accumulate<false, false>(sums, ring, stages); break;
                case 1: accumulate<false, true>(sums, ring, stages); break;
                case 2: accumulate<true, false>(sums, ring, stages); break;
                default: accumulate<true, true>(sums, ring, stages);
            }
            Array c = of_problem(args.c, problem);
            c.address = entry(c, row, col);
            store_sums(sums, c, min(int(args.m) - row, ROWS), int(args.n) - col, HAS(WIDE),
                       args.scalars[0], args.scalars[1]);
        }
    }
    // Neither block may leave while the other can still signal it.
    meet_partner();
}
