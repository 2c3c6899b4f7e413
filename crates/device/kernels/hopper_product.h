// C = alpha A B' + beta C on 16-bit inputs, for sm_90a. A and B are reached through tensor maps.
//
// Blocks come in clusters of two, which stay resident and take tile after tile. A block computes
// ROWS by COLS entries. Its partner has the next columns, so each fetches half of A's tile for
// both. One warp has the copy engine fill the stages, and a warpgroup for each 64 columns
// multiplies them. `split` is as in product.h.
//
// The instruction's rows are C's columns, so that a lane's neighbouring sums are neighbours in C.

// A box is 64 by 64 entries, in swizzled lines of 128 bytes that run the contiguous way.
#define BOX 64
#define BOX_BYTES (BOX * BOX * 2)
#define STAGE_BYTES ((ROWS + COLS) / BOX * BOX_BYTES)
#define CONSUMERS (COLS / 16)

struct __attribute__((aligned(64))) TensorMap {
    i64 opaque[16];
};

struct Shared {
    char stages[STAGES][STAGE_BYTES];
    char pieces[CONSUMERS][PIECE_BYTES];
    i64 full[STAGES], empty[STAGES];
};

extern __shared__ __attribute__((aligned(1024))) Shared shared[];
static_assert(sizeof(Shared) <= SHARED_BYTES);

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
FUNCTION void fetch(const TensorMap &map, Array a, int problem, int row, int depth, int stage,
                    int box) {
    uint to = slot(shared->stages[stage] + box * BOX_BYTES), full = slot(&shared->full[stage]);
    int x = a.cs == 2 ? depth : row, y = a.cs == 2 ? row : depth, z = a.spacing ? problem : 0;
    if constexpr (FOR_BOTH) {
        asm volatile(FETCH ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     :: "r"(to), "l"(&map), "r"(x), "r"(y), "r"(z), "r"(full), "h"(u16(3))
                     : "memory");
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
    return (layout | (address & 0x3ffff) >> 4) + step * (BY_ROWS ? 32 : 16 * 128) / 16;
}

#define EIGHT(at) "+f"(sums[at]), "+f"(sums[at + 1]), "+f"(sums[at + 2]), "+f"(sums[at + 3]), \
    "+f"(sums[at + 4]), "+f"(sums[at + 5]), "+f"(sums[at + 6]), "+f"(sums[at + 7])
#define THIRTY_TWO(at) EIGHT(at), EIGHT(at + 8), EIGHT(at + 16), EIGHT(at + 24)

#define TEN(tens) "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, " \
    "%" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define SIXTY TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5)
#if ROWS == 256
#define SHAPE "m64n256k16"
#define ALL_SUMS THIRTY_TWO(0), THIRTY_TWO(32), THIRTY_TWO(64), THIRTY_TWO(96)
#define OPERANDS "{" SIXTY TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) \
    "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, 1, 1, 1, %130, %131;"
#else
#define SHAPE "m64n128k16"
#define ALL_SUMS THIRTY_TWO(0), THIRTY_TWO(32)
#define OPERANDS "{" SIXTY "%60, %61, %62, %63}, %64, %65, 1, 1, 1, %66, %67;"
#endif

template <bool A_BY_ROWS, bool B_BY_ROWS>
FUNCTION void multiply(float sums[SUMS], uint a, uint b, int step) {
    asm volatile("wgmma.mma_async.sync.aligned." SHAPE ".f32." INPUT "." INPUT " " OPERANDS
                 : ALL_SUMS
                 : "l"(describe<B_BY_ROWS>(b, step)), "l"(describe<A_BY_ROWS>(a, step)),
                   "n"(B_BY_ROWS ? 0 : 1), "n"(A_BY_ROWS ? 0 : 1));
}

#define COMMIT "wgmma.commit_group.sync.aligned;\n"

// A stage is given back once the next one's first product has been issued.
template <bool A_BY_ROWS, bool B_BY_ROWS>
FUNCTION void accumulate(float sums[SUMS], Ring &ring, int stages) {
    // Known to be the same in all lanes, the descriptors stay in uniform registers.
    int previous = 0, done = 0, warpgroup = __shfl_sync(~0u, THREAD / 128, 0);
    // The assembler lets the instructions overlap only if nothing else sets the sums among them.
    UNROLL for (int at = 0; at < SUMS; at++) sums[at] = 0;
    asm volatile("" : ALL_SUMS);
    ROLLED do {
        await(&shared->full[ring.stage], ring.phase);
        uint a = slot(shared->stages[ring.stage]), b = a + (ROWS / BOX + warpgroup) * BOX_BYTES;
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        UNROLL for (int step = 0; step < BOX / 16; step++) {
            multiply<A_BY_ROWS, B_BY_ROWS>(sums, a, b, step);
            if (step > 0) continue;
            asm volatile(COMMIT "wgmma.wait_group.sync.aligned 1;" ::: "memory");
            if (done > 0) release(previous);
        }
        asm volatile(COMMIT ::: "memory");
        previous = ring.stage;
        ring.turn();
    } while (++done < stages);
    asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS :: "memory");
    release(previous);
}

extern "C" __global__ __cluster_dims__(2, 1, 1) __launch_bounds__(THREADS, 1) void run(
    const Args args, const __grid_constant__ TensorMap a_map,
    const __grid_constant__ TensorMap b_map, const int tiles
) {
    if (THREAD < STAGES) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                     "mbarrier.init.shared::cta.b64 [%1], %2;\n"
                     "fence.mbarrier_init.release.cluster;"
                     :: "r"(slot(&shared->full[THREAD])), "r"(slot(&shared->empty[THREAD])),
                        "n"(2 * CONSUMERS) : "memory");
    }
    if (THREAD == 32 * CONSUMERS) {
        asm volatile("prefetch.tensormap [%0];\nprefetch.tensormap [%1];"
                     :: "l"(&a_map), "l"(&b_map));
    }
    meet_partner();
    // Up to here it may overlap the end of the kernel before it, and the next may overlap its own.
    asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");

    // `chunk` and `count` are the clusters' tiles down C and across it.
    int down = int(args.chunk), across = int(args.count), half = blockIdx.x % 2;
    Ring ring;
    for (int index = blockIdx.x / 2; index < tiles; index += gridDim.x / 2) {
        Place place = place_of(index, down, across);
        int problem = int(place.problem), row = int(place.row);
        int col = 2 * int(place.col) + half * COLS;
        int begin = problem * int(args.split), depths = int(args.k) - begin;
        int stages = (int(args.split ? least(depths, args.split) : depths) + BOX - 1) / BOX;
        if (THREAD == 32 * CONSUMERS) {
            ROLLED for (int depth = begin; depth < begin + stages * BOX; depth += BOX) {
                await(&shared->empty[ring.stage], ring.phase ^ 1);
                asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                             :: "r"(slot(&shared->full[ring.stage])), "n"(STAGE_BYTES) : "memory");
                UNROLL for (int at = 0; at < ROWS / BOX / 2; at++) {
                    int box = ROWS / BOX / 2 * half + at;
                    fetch<true>(a_map, args.a, problem, row + box * BOX, depth, ring.stage, box);
                }
                UNROLL for (int at = 0; at < COLS / BOX; at++) {
                    int box = ROWS / BOX + at;
                    fetch<false>(b_map, args.b, problem, col + at * BOX, depth, ring.stage, box);
                }
                ring.turn();
            }
        } else if (THREAD < 32 * CONSUMERS) {
            float sums[SUMS];
            switch ((args.a.cs == 2) * 2 + (args.b.cs == 2)) {
                case 0: accumulate<false, false>(sums, ring, stages); break;
                case 1: accumulate<false, true>(sums, ring, stages); break;
                case 2: accumulate<true, false>(sums, ring, stages); break;
                default: accumulate<true, true>(sums, ring, stages);
            }
            Array c = of_problem(args.c, problem);
            c.address = entry(c, row, col + WARP * 16);
            store_sums(sums, shared->pieces[WARP], c, min(int(args.m) - row, ROWS),
                       int(args.n) - col - WARP * 16, HAS(WIDE), args.scalars[0], args.scalars[1]);
        }
    }
    // Neither block may leave while the other can still signal it.
    meet_partner();
}
