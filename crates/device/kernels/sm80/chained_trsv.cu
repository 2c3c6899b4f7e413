// Solves A x = alpha b in place in one launch, for a lower triangle A of any order.
//
// A block takes TILE_M rows. It walks along them, square by square, and subtracts each square times
// its unknowns as soon as an earlier block has published those. At the diagonal, one warp solves
// the triangle and publishes in turn.
//
//   block 0   | solve |
//   block 1   | gemv  | solve |
//   block 2   | gemv  | gemv  | solve |
//
// A block gets its rows from an atomic counter, not from its index. So it only ever waits for
// blocks that are already running, and cannot deadlock.
//
// The mailbox starts as zeros: the counter, and then an 8-byte word for each 4 bytes of x. A word's
// high half marks it as ready. Data and mark arrive together, so no fence is needed.
#include "params/chained_trsv.h"
#include "sm80/warp_triangle.h"

constexpr int WORDS_PER_ENTRY = SCALAR_BYTES / 4;
constexpr i64 READY = i64(1) << 32;
// The threads that share a row of a square, and the entries of it that each has.
constexpr int ROW_THREADS = THREADS / TILE_M;
constexpr int THREAD_ENTRIES = TILE_M / ROW_THREADS;
static_assert(TILE_M * WORDS_PER_ENTRY <= THREADS && ROW_THREADS == 4 && TILE_N == 1);

// The 4 bytes of `x` with the index `at`.
FUNCTION uint word_of(T x, int at) {
    R part = at < REAL_BYTES / 4 ? re(x) : im(x);
    return REAL_BYTES == 4 ? bits_of(part) : at % 2 ? __double2hiint(part) : __double2loint(part);
}

KERNEL(ChainedTrsvParams) {
    __shared__ uint ticket;
    __shared__ T known[2][TILE_M], row_sums[ROW_THREADS][TILE_M];
    if (THREAD == 0) ticket = atomicAdd(&global<uint>(params.mailbox), 1u);
    barrier();
    i64 top = i64(ticket) * TILE_M;
    volatile i64 *words = &global<i64>(params.mailbox + 8);

    // All that the final solve needs is loaded first, while the earlier blocks are still at work.
    int order = int(min64(params.order - top, TILE_M));
    Matrix diagonal = params.a;
    diagonal.address = address_of(params.a, top, top);
    Matrix b = params.b;
    b.address = address_of(b, top + lane_id(), 0);
    start_triangle_copy(diagonal, order);
    Pivots pivots(diagonal, order);
    T x[STRIPS][TILE_N];
    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        x[strip][0] = strip * 32 + lane_id() < order ? load(address_of(b, strip * 32, 0)) : ZERO;
    }

    bool is_row_major = has(params.a.flags, ROW_MAJOR);
    int row = is_row_major ? THREAD / ROW_THREADS : THREAD % TILE_M;
    int first_col = is_row_major ? THREAD % ROW_THREADS : THREAD / TILE_M;
    i64 a_address = address_of(params.a, top + min(row, order - 1), first_col);
    i64 a_step = ROW_THREADS * params.a.col_stride;
    T next[THREAD_ENTRIES];
    auto load_next_square = [&] {
        UNROLL for (int at = 0; at < THREAD_ENTRIES; at++) next[at] = load(a_address + at * a_step);
    };
    // Four sums shorten the chain of dependent additions.
    T sum[4] = {};
    if (top > 0) load_next_square();
    ROLLED for (i64 col = 0; col < top; col += TILE_M) {
        T factors[THREAD_ENTRIES];
        T *unknowns = known[col / TILE_M % 2];
        a_address += THREAD_ENTRIES * a_step;
        UNROLL for (int at = 0; at < THREAD_ENTRIES; at++) {
            factors[at] = as_viewed(params.a, next[at]);
        }
        if (col + TILE_M < top) load_next_square();
        if (THREAD < TILE_M * WORDS_PER_ENTRY) {
            i64 word;
            while ((word = words[col * WORDS_PER_ENTRY + THREAD]) == 0) {}
            ((uint *)unknowns)[THREAD] = uint(word);
        }
        barrier();
        UNROLL for (int at = 0; at < THREAD_ENTRIES; at++) {
            T unknown = unknowns[at * ROW_THREADS + first_col];
            sum[at % 4] = add_product(sum[at % 4], -factors[at], unknown);
        }
    }
    row_sums[first_col][row] = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    cp_async_wait_block<0>();
    // The vote tells the compiler that the warp stays converged for the shuffles.
    if (__all_sync(ALL_LANES, warp_id() > 0)) return;

    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        int own = strip * 32 + lane_id();
        x[strip][0] = scaled(params.alpha.value, x[strip][0]);
        x[strip][0] = x[strip][0] + ((row_sums[0][own] + row_sums[1][own]) +
                                     (row_sums[2][own] + row_sums[3][own]));
    }
    substitute(x, pivots, diagonal, order);
    UNROLL for (int strip = 0; strip < STRIPS; strip++) if (strip * 32 + lane_id() < order) {
        i64 first_word = (top + strip * 32 + lane_id()) * WORDS_PER_ENTRY;
        UNROLL for (int at = 0; at < WORDS_PER_ENTRY; at++) {
            words[first_word + at] = READY | word_of(x[strip][0], at);
        }
        store_scalar(address_of(b, strip * 32, 0), x[strip][0]);
    }
}
