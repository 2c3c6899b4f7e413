// The reductions of a batch of vectors: ASUM, DOT, IAMAX, IAMIN and NRM2.
//
// A group of `lanes` threads takes one part of one vector, and a block has several groups if the
// vectors are many and short. Each thread accumulates a strided share of the part, and the group joins
// the threads' results in a tree. A long vector takes two launches: the first leaves a partial result
// for each part, and the second joins those. No atomic is used, so the order of the sums follows from
// the sizes alone.
#include "common/epilogue.h"
#include "params/reduce.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

#if defined(IAMAX) || defined(IAMIN)
#define FINDS_INDEX
#endif

//          p              q                    r                    index
// ASUM     the sum
// DOT      the real part  the imaginary part
// IAMAX    the largest                                              its position
// IAMIN    minus the least                                          its position
// NRM2     squares        tiny ones, enlarged  huge ones, reduced
struct Partial {
    R p, q, r;
    i64 index;
};

// The tree's slots. Only the members that a reduction has are stored.
SHARED(R, shared_p, THREADS);
#if defined(FINDS_INDEX)
SHARED(i64, shared_index, THREADS);
#elif defined(NRM2) || (defined(DOT) && defined(COMPLEX))
#define HAS_Q
SHARED(R, shared_q, THREADS);
#endif
#ifdef NRM2
SHARED(R, shared_r, THREADS);
#endif

FUNCTION Partial nothing() {
    Partial none;
    none.p = none.q = none.r = R(0);
#ifdef FINDS_INDEX
    none.p = -INFINITE;
#endif
    none.index = -1;
    return none;
}

FUNCTION void publish(int slot, Partial partial) {
    shared_p[slot] = partial.p;
#ifdef FINDS_INDEX
    shared_index[slot] = partial.index;
#endif
#ifdef HAS_Q
    shared_q[slot] = partial.q;
#endif
#ifdef NRM2
    shared_r[slot] = partial.r;
#endif
}

FUNCTION Partial published(int slot) {
    Partial partial = nothing();
    partial.p = shared_p[slot];
#ifdef FINDS_INDEX
    partial.index = shared_index[slot];
#endif
#ifdef HAS_Q
    partial.q = shared_q[slot];
#endif
#ifdef NRM2
    partial.r = shared_r[slot];
#endif
    return partial;
}

// Blue's algorithm for nrm2. The squares of numbers between the thresholds can be summed safely.
// Others are scaled first, and summed apart.
#define TINY_THRESHOLD power_of_two(REAL_BYTES == 8 ? -480 : -50)
#define HUGE_THRESHOLD power_of_two(REAL_BYTES == 8 ? 480 : 44)
#define SCALE_UP power_of_two(REAL_BYTES == 8 ? 600 : 90)
#define SCALE_DOWN power_of_two(REAL_BYTES == 8 ? -544 : -84)

FUNCTION void join(REFERENCE(Partial) total, Partial more) {
#ifdef FINDS_INDEX
    if (more.p > total.p || (more.p == total.p && more.index < total.index)) total = more;
#else
    total.p += more.p;
    total.q += more.q;
    total.r += more.r;
#endif
}

FUNCTION void add_square(REFERENCE(Partial) total, R part) {
    R size = abs_real(part);
    if (size > HUGE_THRESHOLD) {
        PRECISE R reduced = size * SCALE_DOWN;
        total.r = fma_real(reduced, reduced, total.r);
    } else if (size < TINY_THRESHOLD) {
        PRECISE R enlarged = size * SCALE_UP;
        total.q = fma_real(enlarged, enlarged, total.q);
    } else {
        total.p = fma_real(size, size, total.p);
    }
}

// Whether a number's square can be summed without scaling.
FUNCTION bool is_middling(R part) {
    R size = abs_real(part);
    return size <= HUGE_THRESHOLD && (size >= TINY_THRESHOLD || size == R(0));
}

// Adds the squares of all a thread's items, if none needs scaling. That takes one branch for all.
FUNCTION bool add_middling_squares(REFERENCE(Partial) total, INOUT T x[ITEMS]) {
    int others = 0;
    R sum = total.p;
    ALL_ITEMS {
        others += int(!is_middling(re(x[item])));
        sum = fma_real(re(x[item]), re(x[item]), sum);
#ifdef COMPLEX
        others += int(!is_middling(im(x[item])));
        sum = fma_real(im(x[item]), im(x[item]), sum);
#endif
    }
    if (others == 0) total.p = sum;
    return others == 0;
}

FUNCTION void add_entry(REFERENCE(Partial) total, T x, T y, i64 index) {
    R size = abs_real(re(x)) + abs_real(im(x));
#if defined(DOT)
    T sum = add_product(from_parts(total.p, total.q), x, y);
    total.p = re(sum);
    total.q = im(sum);
#elif defined(ASUM)
    total.p += size;
#elif defined(NRM2)
    add_square(total, re(x));
#ifdef COMPLEX
    add_square(total, im(x));
#endif
#elif defined(FINDS_INDEX)
#ifdef IAMIN
    size = -size;
#endif
    // As in the reference BLAS, a NaN wins if it is the first entry, and is ignored elsewhere.
    if (is_nan(size) && index == i64(0)) size = INFINITE;
    if (size > total.p) {
        total.p = size;
        total.index = index;
    }
#endif
}

FUNCTION void store_result(Matrix result, Partial total, bool is_empty) {
    i64 address = result.address;
#if defined(DOT)
    store_output(result.flags, address, from_parts(total.p, total.q));
#elif defined(ASUM)
    store_real(address, total.p);
#elif defined(NRM2)
    PRECISE R norm = sqrt_real(total.p);
    if (total.r > R(0)) {
        norm = sqrt_real(total.r + (total.p * SCALE_DOWN) * SCALE_DOWN) * (R(1) / SCALE_DOWN);
    } else if (total.q > R(0) && !is_nan(norm)) {
        PRECISE R tiny_norm = sqrt_real(total.q) * (R(1) / SCALE_UP);
        norm = hypot_real(norm, tiny_norm);
    }
    store_real(address, norm);
#elif defined(FINDS_INDEX)
    // iamin finds nothing less than infinity in a vector of infinities. The first is then the least.
    store_int64(address, is_empty ? total.index : max64(total.index, i64(0)));
#endif
}

// In memory a partial result has PARTIAL_BYTES, with 8 for each member.
FUNCTION Partial load_partial(i64 address) {
    Partial partial;
    partial.p = load_real(address);
    partial.q = load_real(address + 8);
    partial.r = load_real(address + 16);
    partial.index = load_int64(address + 24);
    return partial;
}

FUNCTION void store_partial(i64 address, Partial partial) {
    store_real(address, partial.p);
    store_real(address + 8, partial.q);
    store_real(address + 16, partial.r);
    store_int64(address + 24, partial.index);
}

// Moves on to the next entry. The compiler must not see through that, or it would keep the address
// of every item in registers.
FUNCTION void step_on(REFERENCE(i64) address, i64 step) {
    address += step;
#ifdef __CUDA_ARCH__
    asm volatile("" : "+l"(address));
#endif
}

// Only dot has a y.
FUNCTION void load_pair(REFERENCE(T) x, REFERENCE(T) y, i64 x_address, i64 y_address) {
    x = load(x_address);
#ifdef DOT
    y = load(y_address);
#endif
}

KERNEL(ReduceParams) {
    int lanes = 1 << params.log2_lanes;
    int lane = THREAD & (lanes - 1);
    i64 group = (BLOCK << (LOG2_THREADS - params.log2_lanes)) + (THREAD >> params.log2_lanes);
    i64 problem = params.parts > 1 ? quotient(group, i64(params.parts)) : group;
    i64 part = group - problem * params.parts;
    // A group without a problem still takes part in the barriers.
    bool has_problem = problem < params.problem_count;
    if (!has_problem) problem = 0;

    Partial total = nothing();
    i64 index = part * params.entries_per_part + lane;
    i64 end = has_problem ? min64(params.entry_count, (part + 1) * params.entries_per_part) : i64(0);
    if (params.reads_partials) {
        i64 partials = params.partials + problem * params.entry_count * PARTIAL_BYTES;
        for (; index < end; index += lanes) join(total, load_partial(partials + index * PARTIAL_BYTES));
    }
    i64 x_address = of_problem(params.x, problem).address + index * params.x.row_stride;
    i64 y_address = of_problem(params.y, problem).address + index * params.y.row_stride;
    i64 x_step = lanes * params.x.row_stride;
    i64 y_step = lanes * params.y.row_stride;
    ROLLED for (; index < end; index += lanes * ITEMS) {
        int entries_left = int(min64(end - index, i64(lanes * ITEMS)));
        T x[ITEMS], y[ITEMS];
        ALL_ITEMS x[item] = y[item] = ZERO;
        // Some Vulkan compilers wait for each load that has a condition of its own.
        if ((ITEMS - 1) * lanes < entries_left) {
            ALL_ITEMS {
                load_pair(x[item], y[item], x_address, y_address);
                step_on(x_address, x_step);
                step_on(y_address, y_step);
            }
        } else {
            ALL_ITEMS {
                if (item * lanes < entries_left) load_pair(x[item], y[item], x_address, y_address);
                step_on(x_address, x_step);
                step_on(y_address, y_step);
            }
        }
#ifdef NRM2
        if (add_middling_squares(total, x)) continue;
#endif
        // The zeros past the end add nothing, and lose a tie in iamax to an earlier entry.
        ALL_ITEMS {
#ifdef IAMIN
            if (item * lanes >= entries_left) break;
#endif
            add_entry(total, as_viewed(params.x, x[item]), as_viewed(params.y, y[item]),
                      index + item * lanes);
        }
    }

    // Each slot is written only once, so a level of the tree needs only one barrier.
    ROLLED for (int width = lanes / 2; width > 0; width /= 2) {
        if (lane >= width && lane < 2 * width) publish(THREAD, total);
        barrier();
        if (lane < width) join(total, published(THREAD + width));
    }
    if (lane > 0 || !has_problem) return;
    if (params.parts == 1) {
        store_result(of_problem(params.result, problem), total, params.entry_count == i64(0));
    } else {
        store_partial(params.partials + group * PARTIAL_BYTES, total);
    }
}
