// Reduces the m entries of a vector A, or for DOT of A and B, to one number at C.
//
// A block takes `chunk` entries. Unless it is FINAL, it leaves a partial result at D, and a second
// launch, with PARTIALS, joins m of those. The order of the sums follows from m alone.

struct Partial {
    // DOT: the two parts. ASUM, IAMAX: p. NRM2: the squares of middling, small and large numbers.
    R p, q, r;
    i64 index;
};

#define EACH_ITEM UNROLL for (int item = 0; item < ITEMS; item++)

SHARED(Partial, partials, THREADS);

// Squares of numbers between the bounds can be added up safely. Others are scaled first.
#if BYTES_real == 8
#define SMALL power_of_two(-480)
#define LARGE power_of_two(480)
#define UP power_of_two(600)
#define DOWN power_of_two(-544)
#else
#define SMALL power_of_two(-50)
#define LARGE power_of_two(44)
#define UP power_of_two(90)
#define DOWN power_of_two(-84)
#endif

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
    R size = magnitude(part);
    if (size > LARGE) {
        PRECISE R reduced = size * DOWN;
        total.r = fused(reduced, reduced, total.r);
    } else if (size < SMALL) {
        PRECISE R enlarged = size * UP;
        total.q = fused(enlarged, enlarged, total.q);
    } else {
        total.p = fused(size, size, total.p);
    }
}

FUNCTION void add(REFERENCE(Partial) total, T x, T y, i64 index) {
    R size = magnitude(re(x)) + magnitude(im(x));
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
#else
    // A NaN wins if it is first, as infinity would there, and is otherwise passed over.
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
    PRECISE R norm = root(total.p);
    if (total.r > R(0)) {
        norm = root(total.r + (total.p * DOWN) * DOWN) * (R(1) / DOWN);
    } else if (total.q > R(0) && !is_nan(norm)) {
        PRECISE R rest = root(total.q) * (R(1) / UP);
        norm = hypotenuse(norm, rest);
    }
    store_real(address, norm);
#else
    store_integer(address, total.index);
#endif
}

KERNEL {
    Partial total;
#ifdef IAMAX
    total.p = R(-2);
#else
    total.p = R(0);
#endif
    total.q = total.r = R(0);
    total.index = -1;
    i64 index = BLOCK * args.chunk + THREAD, end = least(args.m, (BLOCK + 1) * args.chunk);
    if (HAS(PARTIALS)) {
        for (; index < end; index += THREADS) {
            Partial more;
            i64 at = args.d.address + index * PARTIAL_BYTES;
            more.p = load_real(at);
            more.q = load_real(at + 8);
            more.r = load_real(at + 16);
            more.index = load_integer(at + 24);
            join(total, more);
        }
    }
    i64 x_apart = THREADS * args.a.rs, y_apart = THREADS * args.b.rs;
    ROLLED for (; index < end; index += THREADS * ITEMS) {
        i64 x_at = args.a.address + index * args.a.rs, y_at = args.b.address + index * args.b.rs;
        T x[ITEMS], y[ITEMS];
        EACH_ITEM x[item] = y[item] = ZERO;
#ifdef DOT
#define FETCH x[item] = load(x_at + item * x_apart), y[item] = load(y_at + item * y_apart)
#else
#define FETCH x[item] = load(x_at + item * x_apart)
#endif
        // Some of Vulkan's compilers wait for each load that has a condition of its own.
        if (index + (ITEMS - 1) * THREADS < end) {
            EACH_ITEM FETCH;
        } else {
            EACH_ITEM if (index + item * THREADS < end) FETCH;
        }
        // A zero past the end adds nothing, and is never the first of the largest.
        EACH_ITEM {
            add(total, conjugate_if(HAS(CONJUGATE_A), x[item]),
                conjugate_if(HAS(CONJUGATE_B), y[item]), index + item * THREADS);
        }
    }

    partials[THREAD] = total;
    ROLLED for (int others = THREADS / 2; others > 0; others /= 2) {
        barrier();
        if (THREAD < others) {
            join(total, partials[THREAD + others]);
            partials[THREAD] = total;
        }
    }
    if (THREAD == 0 && HAS(FINAL)) {
        store_result(args.c.address, total);
    } else if (THREAD == 0) {
        i64 at = args.d.address + BLOCK * PARTIAL_BYTES;
        store_real(at, total.p);
        store_real(at + 8, total.q);
        store_real(at + 16, total.r);
        store_integer(at + 24, total.index);
    }
}
