// Sets the number at C to one if the m words of 8 bytes at A and at B differ in any bit.

#define EACH_ITEM UNROLL for (int item = 0; item < ITEMS; item++)

KERNEL {
    i64 first = BLOCK * (ITEMS * THREADS) + THREAD, changed = 0;
    EACH_ITEM {
        i64 at = 8 * least(first + item * THREADS, args.m - 1);
        changed |= load_integer(args.a.address + at) ^ load_integer(args.b.address + at);
    }
    if (changed != i64(0)) store_scalar(args.c.address, ONE);
}
