// y = alpha A x + beta y, for a batch of m by k matrices or of triangles, which may be packed: gemv,
// trmv and symv.
//
// A block sums a panel of rows over `cols_per_block` columns. If that is fewer than k, each range
// of columns gets a column of partial sums in place of y, and a second launch adds those up with
// `sums_rows` set.
//
// The threads form a grid of 2^log2_thread_rows rows by `lanes` columns. Adjacent threads lie along
// whichever dimension is contiguous in memory. In each step a thread loads THREAD_M by ITEMS
// entries of A, a grid's height and width apart, so that each entry of x is used THREAD_M times. At
// the end, the lanes of a row add their sums in a tree.
//
//              lanes
//            +-------+-------+--    ITEMS grids across
//   thread   | grid  | grid  |
//   rows     +-------+-------+--
//            | grid  | grid  |      THREAD_M grids down
//
// SYMV reads the stored triangle once, and uses each entry for its mirror image too: the block also
// sums down each column, and stores those sums in its own column of `mirror_sums`. Its grid always
// has 32 rows, and A is column-major.
#include "common/epilogue.h"
#include "common/packed.h"
#include "params/gemv.h"

const int THREAD_M = TILE_M;
#define ALL_ROWS UNROLL for (int i = 0; i < THREAD_M; i++)
#define ALL_ITEMS UNROLL for (int item = 0; item < ITEMS; item++)

#ifdef SYMV
// For each of a step's columns, the sums of its 32 threads, padded against bank conflicts. They are
// double-buffered, so that a step needs only one barrier. The rows' tree reuses the room.
const int STEP_COLS = THREADS / 32 * ITEMS;
const int COLUMN_PITCH = 33;
SHARED(T, partials, 2 * STEP_COLS * COLUMN_PITCH);
#else
SHARED(T, partials, THREAD_M * THREADS);
#endif

// Whether an entry that lies `above` columns right of the diagonal is in the part that is read.
FUNCTION bool is_read(uint a_flags, int above) {
    int margin = has(a_flags, UNIT_DIAGONAL) ? 1 : 0;
    return (!has(a_flags, LOWER) || above <= -margin) && (!has(a_flags, UPPER) || above >= margin);
}

KERNEL(GemvParams) {
    uint a_flags = params.a.flags;
#ifdef SYMV
    const bool is_row_major = false;
#else
    bool is_row_major = has(a_flags, ROW_MAJOR);
#endif
    int thread_rows = 1 << params.log2_thread_rows;
    int log2_lanes = LOG2_THREADS - params.log2_thread_rows;
    int lanes = 1 << log2_lanes;
    int lane = is_row_major ? THREAD & (lanes - 1) : THREAD >> params.log2_thread_rows;

    // The block's rows are from `top` to `bottom`, and its columns from `begin` to `end`.
    i64 problem = quotient(BLOCK, params.blocks_per_problem);
    i64 block = BLOCK - problem * params.blocks_per_problem;
    i64 block_col = quotient(block, params.blocks_down);
    i64 block_row = block - block_col * params.blocks_down;
    i64 top = block_row * thread_rows * THREAD_M;
    i64 bottom = min64(top + thread_rows * THREAD_M, params.m);
    i64 begin = max64(block_col * params.cols_per_block, has(a_flags, UPPER) ? top : i64(0));
    i64 end = min64((block_col + 1) * params.cols_per_block,
                    has(a_flags, LOWER) ? bottom : params.k);
    i64 row = top + (is_row_major ? THREAD >> log2_lanes : THREAD & (thread_rows - 1));

    T sums[THREAD_M];
    ALL_ROWS sums[i] = ZERO;
    Walk walk = walk_along_row(of_problem(params.a, problem), row, begin + lane, lanes);
    i64 to_row[THREAD_M];
    to_row[0] = 0;
    ALL_ROWS if (i > 0) {
        to_row[i] = is_row_major ? row_offset(params.a, row + i * thread_rows) - row_offset(params.a, row)
                                 : i * thread_rows * params.a.row_stride;
    }
    i64 x_start = of_problem(params.x, problem).address;
    i64 x_item_step = lanes * params.x.row_stride;
    i64 x_address = x_start + (begin + lane) * params.x.row_stride;
    bool has_all_rows = bottom - top == thread_rows * THREAD_M && !params.sums_rows;
#ifdef SYMV
    bool conjugates_mirror = has(a_flags, CONJUGATED) != has(a_flags, HERMITIAN);
    T x_of_row[THREAD_M];
    ALL_ROWS {
        i64 index = row + i * thread_rows;
        T stored = index < bottom ? load(x_start + index * params.x.row_stride) : ZERO;
        x_of_row[i] = as_viewed(params.x, stored);
    }
    // The columns of this block's range that are outside the triangle contribute zeros.
    i64 mirror_sums =
        params.mirror_sums + problem * params.y.batch_stride + block_row * params.m * SCALAR_BYTES;
    i64 range_end = min64((block_col + 1) * params.cols_per_block, params.k);
    for (i64 col = block_col * params.cols_per_block + THREAD; col < range_end; col += THREADS) {
        if (col < begin || col >= end) store_scalar(mirror_sums + col * SCALAR_BYTES, ZERO);
    }
    int buffer_start = 0;
#endif
    ROLLED for (i64 col = begin; col < end; col += lanes * ITEMS) {
        T a[ITEMS][THREAD_M], x[ITEMS], column_sums[ITEMS];
        ALL_ITEMS column_sums[item] = ZERO;
        i64 next_col = col + lanes * ITEMS;
        bool misses_diagonal = !has(a_flags, LOWER | UPPER) || next_col <= top || col >= bottom;
        if (has_all_rows && next_col <= end && misses_diagonal) {
            ALL_ITEMS {
                ALL_ROWS a[item][i] = load(walk.address + to_row[i]);
                advance(walk, 1);
                x[item] = as_viewed(params.x, load(x_address + item * x_item_step));
            }
            ALL_ITEMS ALL_ROWS {
                sums[i] = add_product(sums[i], as_viewed(params.a, a[item][i]), x[item]);
#ifdef SYMV
                T mirrored = conjugate_if(conjugates_mirror, a[item][i]);
                column_sums[item] = add_product(column_sums[item], mirrored, x_of_row[i]);
#endif
            }
        } else {
            // At an edge or on the diagonal, each entry is tested.
            int cols_left = int(min64(end - col - lane, i64(lanes * ITEMS)));
            int rows_left = int(bottom - row);
            // The first entry's column minus its row, clamped to fit an int.
            int first_above = int(max64(min64(col + lane - row, i64(1 << 20)), i64(-(1 << 20))));
            ALL_ITEMS {
                ALL_ROWS {
                    bool exists = item * lanes < cols_left && i * thread_rows < rows_left &&
                                  is_read(a_flags, first_above + item * lanes - i * thread_rows);
                    a[item][i] = exists ? load(walk.address + to_row[i]) : ZERO;
                }
                advance(walk, 1);
                bool reads_x = item * lanes < cols_left && !params.sums_rows;
                x[item] = reads_x ? load(x_address + item * x_item_step) : ZERO;
            }
            ALL_ITEMS ALL_ROWS {
                int above = first_above + item * lanes - i * thread_rows;
                bool exists = item * lanes < cols_left && i * thread_rows < rows_left &&
                              is_read(a_flags, above);
                bool is_real = has(a_flags, HERMITIAN) && above == 0;
                T factor = real_part_if(is_real, as_viewed(params.a, a[item][i]));
                T weight = as_viewed(params.x, x[item]);
                T sum = params.sums_rows ? sums[i] + factor : add_product(sums[i], factor, weight);
                // A zero in place of a missing entry would still turn an infinite x into NaN.
                sums[i] = exists ? sum : sums[i];
#ifdef SYMV
                if (exists && above != 0) {
                    T mirrored = conjugate_if(conjugates_mirror, a[item][i]);
                    column_sums[item] = add_product(column_sums[item], mirrored, x_of_row[i]);
                }
#endif
            }
        }
        x_address += ITEMS * x_item_step;
#ifdef SYMV
        ALL_ITEMS {
            int column_start = buffer_start + (lane + item * lanes) * COLUMN_PITCH;
            partials[column_start + THREAD % 32] = column_sums[item];
        }
        barrier();
        if (THREAD < STEP_COLS && col + THREAD < end) {
            T sum = ZERO;
            UNROLL for (int i = 0; i < 32; i++) {
                sum = sum + partials[buffer_start + THREAD * COLUMN_PITCH + i];
            }
            store_scalar(mirror_sums + (col + THREAD) * SCALAR_BYTES, sum);
        }
        buffer_start = STEP_COLS * COLUMN_PITCH - buffer_start;
#endif
    }
    barrier();

    int threads_per_lane = is_row_major ? 1 : thread_rows;
    ALL_ROWS partials[i * THREADS + THREAD] = sums[i];
    ROLLED for (int width = lanes / 2; width > 0; width /= 2) {
        barrier();
        if (lane < width) ALL_ROWS {
            sums[i] = sums[i] + partials[i * THREADS + THREAD + width * threads_per_lane];
            partials[i * THREADS + THREAD] = sums[i];
        }
    }
    Matrix y = of_problem(params.y, problem);
    ALL_ROWS if (lane == 0 && row + i * thread_rows < bottom) {
        update_entry(params.epilogue, address_of(y, row + i * thread_rows, block_col), sums[i]);
    }
}
