// The reductions: ASUM, DOT, IAMAX and NRM2.
//
// Each thread accumulates a strided share of its block's entries, and the block joins the threads'
// results in a tree. A long vector takes two launches: the first leaves a partial result for each
// block, and the second joins those. No atomic is used, so the order of the sums follows from the
// length alone.
#include "common/matrix.h"
#include "params/reduce.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

//          p              q                    r                    index
// ASUM     the sum
// DOT      the real part  the imaginary part
// IAMAX    the largest                                              its position
// NRM2     squares        tiny ones, enlarged  huge ones, reduced
struct Partial {
    R p, q, r;
    i64 index;
};

SHARED(Partial, partials, THREADS);

// Blue's algorithm for nrm2. The squares of numbers between the thresholds can be summed safely.
// Others are scaled first, and summed apart.
#define TINY_THRESHOLD power_of_two(REAL_BYTES == 8 ? -480 : -50)
#define HUGE_THRESHOLD power_of_two(REAL_BYTES == 8 ? 480 : 44)
#define SCALE_UP power_of_two(REAL_BYTES == 8 ? 600 : 90)
#define SCALE_DOWN power_of_two(REAL_BYTES == 8 ? -544 : -84)

FUNCTION void join(REFERENCE(Partial) total, Partial more) {
#ifdef IAMAX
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
#elif defined(IAMAX)
    // As in the reference BLAS, a NaN wins if it is the first entry, and is ignored elsewhere.
    if (is_nan(size)) size = index == i64(0) ? INFINITE : R(-1);
    if (size > total.p) {
        total.p = size;
        total.index = index;
    }
#endif
}

FUNCTION void store_result(i64 address, Partial total) {
#if defined(DOT)
    store_scalar(address, from_parts(total.p, total.q));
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
#elif defined(IAMAX)
    store_int64(address, total.index);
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

// Only dot has a y.
FUNCTION void load_pair(REFERENCE(T) x, REFERENCE(T) y, i64 x_address, i64 y_address) {
    x = load(x_address);
#ifdef DOT
    y = load(y_address);
#endif
}

KERNEL(ReduceParams) {
    Partial total;
#ifdef IAMAX
    total.p = R(-2);
#else
    total.p = R(0);
#endif
    total.q = total.r = R(0);
    total.index = -1;
    i64 index = BLOCK * params.entries_per_block + THREAD;
    i64 end = min64(params.entry_count, (BLOCK + 1) * params.entries_per_block);
    if (params.reads_partials) {
        for (; index < end; index += THREADS) {
            join(total, load_partial(params.partials + index * PARTIAL_BYTES));
        }
    }
    i64 x_step = THREADS * params.x.row_stride;
    i64 y_step = THREADS * params.y.row_stride;
    ROLLED for (; index < end; index += THREADS * ITEMS) {
        i64 x_address = params.x.address + index * params.x.row_stride;
        i64 y_address = params.y.address + index * params.y.row_stride;
        T x[ITEMS], y[ITEMS];
        ALL_ITEMS x[item] = y[item] = ZERO;
        // Some Vulkan compilers wait for each load that has a condition of its own.
        if (index + (ITEMS - 1) * THREADS < end) {
            ALL_ITEMS {
                load_pair(x[item], y[item], x_address + item * x_step, y_address + item * y_step);
            }
        } else {
            ALL_ITEMS if (index + item * THREADS < end) {
                load_pair(x[item], y[item], x_address + item * x_step, y_address + item * y_step);
            }
        }
#ifdef NRM2
        if (add_middling_squares(total, x)) continue;
#endif
        // The zeros past the end add nothing, and lose a tie in iamax to an earlier entry.
        ALL_ITEMS {
            add_entry(total, as_viewed(params.x, x[item]), as_viewed(params.y, y[item]),
                      index + item * THREADS);
        }
    }

    partials[THREAD] = total;
    ROLLED for (int width = THREADS / 2; width > 0; width /= 2) {
        barrier();
        if (THREAD < width) {
            join(total, partials[THREAD + width]);
            partials[THREAD] = total;
        }
    }
    if (THREAD == 0 && params.is_final) {
        store_result(params.result, total);
    } else if (THREAD == 0) {
        store_partial(params.partials + BLOCK * PARTIAL_BYTES, total);
    }
}
