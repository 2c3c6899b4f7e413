// y = alpha A x + beta y in one launch, for an m by k matrix A, a triangle of it, or the symmetric
// matrix that the triangle stands for. It is for matrices so small that latency decides.
//
// A block has 2^log2_thread_rows rows of A, over all of k, and the `lanes` threads of a row take its
// entries in turn. Adjacent threads lie along whichever dimension is contiguous in memory. A
// symmetric A has each entry read twice, the second time from the cache.
#include "common/epilogue.h"
#include "params/gemv.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

SHARED(T, partials, THREADS);

KERNEL(GemvParams) {
    uint a_flags = params.a.flags;
    bool is_row_major = has(a_flags, ROW_MAJOR);
    int thread_rows = 1 << params.log2_thread_rows;
    int log2_lanes = LOG2_THREADS - params.log2_thread_rows;
    int lanes = 1 << log2_lanes;
    int lane = is_row_major ? THREAD & (lanes - 1) : THREAD >> params.log2_thread_rows;
    // The planner keeps m and k under 2^30.
    int top = int(BLOCK) * thread_rows;
    int row = top + (is_row_major ? THREAD >> log2_lanes : THREAD & (thread_rows - 1));

    // The row has the columns from `begin` to `end`. A unit diagonal is left out.
    bool is_symmetric = has(a_flags, SYMMETRIC);
    bool is_upper = has(a_flags, UPPER) && !is_symmetric;
    bool is_lower = has(a_flags, LOWER) && !is_symmetric;
    int margin = has(a_flags, UNIT_DIAGONAL) ? 1 : 0;
    int begin = is_upper ? row + margin : 0;
    int end = is_lower ? row + 1 - margin : int(params.k);
    if (row >= int(params.m) || begin >= end) end = 0;

    i64 row_start = params.a.address + row * params.a.row_stride;
    i64 mirror_start = params.a.address + row * params.a.col_stride;
    T sum = ZERO;
    ROLLED for (int first = (is_upper ? top : 0) + lane; first < end; first += lanes * ITEMS) {
        T a[ITEMS], x[ITEMS];
        // An entry that the row does not have is loaded from its nearest end, without a branch.
        ALL_ITEMS {
            int col = min(max(first + item * lanes, begin), end - 1);
            bool is_mirrored = has(a_flags, LOWER) ? col > row : has(a_flags, UPPER) && col < row;
            i64 stride = is_mirrored ? params.a.row_stride : params.a.col_stride;
            a[item] = load((is_mirrored ? mirror_start : row_start) + col * stride);
            x[item] = load(params.x.address + col * params.x.row_stride);
        }
        ALL_ITEMS {
            int col = first + item * lanes;
            T factor = as_viewed(params.a, a[item]);
            if (has(a_flags, HERMITIAN)) {
                bool is_mirrored = has(a_flags, LOWER) ? col > row : col < row;
                factor = real_part_if(col == row, conjugate_if(is_mirrored, factor));
            }
            T next = add_product(sum, factor, as_viewed(params.x, x[item]));
            sum = select_scalar(col >= begin && col < end, next, sum);
        }
    }

    // The lanes of a row add their sums in a tree, four at a time.
    int lane_stride = is_row_major ? 1 : thread_rows;
    ROLLED for (int count = lanes; count > 1; count = (count + 3) / 4) {
        int width = (count + 3) / 4;
        if (lane >= width && lane < count) partials[THREAD] = sum;
        barrier();
        UNROLL for (int other = 1; other < 4; other++) {
            if (lane < width && other * width < count) {
                sum = sum + partials[THREAD + other * width * lane_stride];
            }
        }
    }
    if (lane == 0 && row < int(params.m)) {
        i64 address = params.y.address + row * params.y.row_stride;
        T term = apply_alpha(params.epilogue, sum);
        bool reads = reads_c(params.epilogue);
        store_scalar(address, reads ? add_old(params.epilogue, term, load(address)) : term);
    }
}
