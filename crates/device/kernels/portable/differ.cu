// Sets a mark to one if two buffers differ in any bit. The stress test compares results with it.
#include "common/scalar.h"
#include "params/differ.h"

KERNEL(DifferParams) {
    i64 first_word = BLOCK * (ITEMS * THREADS) + THREAD;
    i64 changed_bits = 0;
    UNROLL for (int item = 0; item < ITEMS; item++) {
        // Threads past the end compare the last word again, which needs no branch.
        i64 offset = 8 * min64(first_word + item * THREADS, params.word_count - 1);
        changed_bits |= load_int64(params.a + offset) ^ load_int64(params.b + offset);
    }
    if (changed_bits != i64(0)) store_scalar(params.mark, ONE);
}
