// The second launch of a split-K product: adds the splits' partial products, in order, and runs
// the epilogue. A thread takes one entry of C.
#include "common/epilogue.h"
#include "params/split_k_reduce.h"

KERNEL(SplitKReduceParams) {
    i64 index = BLOCK * THREADS + THREAD;
    i64 col = quotient(index, params.m);
    i64 row = index - col * params.m;
    uint c_flags = params.c.flags;
    if (col >= params.n || !is_in_triangle(c_flags, row, col)) return;

    i64 address = address_of(params.partials, row, col);
    i64 split_stride = params.partials.batch_stride;
    T sum = ZERO;
    ROLLED for (int splits_left = params.split_count; splits_left > 0; splits_left -= ITEMS) {
        T terms[ITEMS];
        UNROLL for (int item = 0; item < ITEMS; item++) {
            terms[item] = item < splits_left ? load_scalar(address + item * split_stride) : ZERO;
        }
        UNROLL for (int item = 0; item < ITEMS; item++) sum = sum + terms[item];
        address += ITEMS * split_stride;
    }
    i64 c_address = address_of(params.c, row, col);
    bool is_real = has(c_flags, HERMITIAN) && row == col;
    T old = reads_c(params.epilogue) ? load_output(c_flags, c_address) : ZERO;
    store_output(c_flags, c_address, finish(params.epilogue, sum, old, is_real));
}
