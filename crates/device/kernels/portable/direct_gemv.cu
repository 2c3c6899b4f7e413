// y = alpha A x + beta y in one launch, for a batch of m by k matrices: dense, banded or packed, a
// triangle, or the symmetric matrix that a triangle stands for. It serves all bands, and other
// matrices that are so small that latency decides.
//
// The rows of all problems are numbered through. A block has 2^log2_thread_rows of them, over all of
// k, and the `lanes` threads of a row take its entries in turn. Adjacent threads lie along whichever
// dimension is contiguous in memory. A symmetric A has each entry read twice, the second time from
// the cache.
#include "common/epilogue.h"
#include "common/packed.h"
#include "params/direct_gemv.h"

#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

SHARED(T, partials, THREADS);

// Whether an entry of a symmetric matrix is stored as its mirror image.
FUNCTION bool is_mirrored(uint a_flags, int row, int col) {
    return has(a_flags, LOWER) ? col > row : has(a_flags, UPPER) && col < row;
}

// The address of an entry of `row`, from where that row starts and where its mirror image does.
FUNCTION i64 entry_address(Matrix a, i64 row_start, i64 mirror_start, int row, int col, bool is_packed) {
    bool mirrors = is_mirrored(a.flags, row, col);
    i64 address = (mirrors ? mirror_start : row_start) + col * (mirrors ? a.row_stride : a.col_stride);
    if (is_packed) address += sum_below(i64(col)) * (mirrors ? row_growth(a) : col_growth(a));
    return address;
}

KERNEL(DirectGemvParams) {
    uint a_flags = params.a.flags;
    bool is_row_major = has(a_flags, ROW_MAJOR);
    int thread_rows = 1 << params.log2_thread_rows;
    int log2_lanes = LOG2_THREADS - params.log2_thread_rows;
    int lanes = 1 << log2_lanes;
    int lane = is_row_major ? THREAD & (lanes - 1) : THREAD >> params.log2_thread_rows;
    int row_in_block = is_row_major ? THREAD >> log2_lanes : THREAD & (thread_rows - 1);

    // A thread without a row still takes part in the barriers.
    i64 row_in_batch = BLOCK * thread_rows + row_in_block;
    bool has_row = row_in_batch < params.row_count;
    i64 problem = 0;
    if (has_row && row_in_batch >= params.m) problem = quotient(row_in_batch, i64(params.m));
    // The planner keeps m, k and the band's widths under 2^30.
    int row = has_row ? int(row_in_batch - problem * params.m) : 0;
    Matrix a = of_problem(params.a, problem);
    i64 x_start = of_problem(params.x, problem).address;

    // The row has the columns from `begin` to `end`. Adjacent rows of a column-major A all start at
    // their first one's column, so that their loads are coalesced.
    int begin = max(row - params.below, 0);
    int end = min(row + params.above + 1, params.k);
    if (!has_row || begin >= end) end = 0;
    int common_begin = max(row - (row_in_block & (params.rows_in_step - 1)) - params.below, 0);

    i64 row_start = a.address + row_offset(a, i64(row));
    i64 mirror_start = a.address + col_offset(a, i64(row));
    T sum = ZERO;
    ROLLED for (int first = common_begin + lane; first < end; first += lanes * ITEMS) {
        T entries[ITEMS], x[ITEMS];
        // An entry that the row does not have is loaded from its nearest end, without a branch.
#define LOAD_ITEMS(is_packed)                                                               \
    ALL_ITEMS {                                                                             \
        int col = min(max(first + item * lanes, begin), end - 1);                           \
        entries[item] = load(entry_address(a, row_start, mirror_start, row, col, is_packed)); \
        x[item] = load(x_start + col * params.x.row_stride);                                \
    }
        // A packed entry's address costs three more 64-bit products, which the others are spared.
        if (a.growth == 0) {
            LOAD_ITEMS(false)
        } else {
            LOAD_ITEMS(true)
        }
        ALL_ITEMS {
            int col = first + item * lanes;
            T factor = as_viewed(a, entries[item]);
            if (has(a_flags, HERMITIAN)) {
                factor = real_part_if(col == row, conjugate_if(is_mirrored(a_flags, row, col), factor));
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
    if (lane == 0 && has_row) {
        i64 address = of_problem(params.y, problem).address + row * params.y.row_stride;
        update_entry(params.epilogue, address, sum);
    }
}
