// A += alpha x yᵀ, and for a rank-2 update A += mirror_alpha y xᵀ too, in all of A or in its LOWER
// triangle, which may be packed. If A is HERMITIAN, the transposes are conjugated and the diagonal is
// made real.
//
// A thread takes one row of a strip of ITEMS columns. A triangle of order n is folded into a
// rectangle of n + ITEMS rows, so that few threads are idle: each long strip is continued by a short
// one. For four strips:
//
//   0 . . .        0 1
//   0 1 . .        0 1
//   0 1 2 .   ->   0 1
//   0 1 2 3        0 2
//                  3 2
#include "common/packed.h"
#include "params/rank_update.h"
#include "portable/elementwise.h"

// Moves a thread's items from the rectangle to the triangle. Returns false if it has none there.
FUNCTION bool unfold(REFERENCE(Items) items, i64 order) {
    i64 strip_rows = order - items.col;
    if (items.row >= strip_rows) {
        i64 short_strip = ((order - 1) & ~i64(ITEMS - 1)) - items.col;
        // The middle strip of an odd number has no partner.
        if (short_strip == items.col) return false;
        items.row -= strip_rows;
        items.col = short_strip;
    }
    items.row += items.col;
    items.count = int(min64(items.row - items.col + 1, i64(ITEMS)));
    return items.row < order;
}

// Adds the thread's entries of alpha x yᵀ, or with `conjugates` of alpha x yᴴ.
FUNCTION void add_term(INOUT T sums[ITEMS], Items items, T alpha, Matrix x, Matrix y,
                       bool conjugates) {
    // A matrix each of whose rows is y.
    Matrix y_rows = transposed(y);
    y_rows.row_stride = 0;
    if (conjugates) y_rows.flags ^= CONJUGATED;
    T x_i = as_viewed(x, load(x.address + items.row * x.row_stride));
    T y_j[ITEMS];
    ALL_ITEMS y_j[item] = ZERO;
    load_items(y_j, y_rows, items);
    ALL_ITEMS sums[item] = add_product(sums[item], x_i, scaled(alpha, y_j[item]));
}

KERNEL(RankUpdateParams) {
    Items items;
    if (!find_items(items, params.grid, BLOCK)) return;
    if (has(params.a.flags, LOWER)) {
        if (!unfold(items, params.grid.rows - ITEMS)) return;
    }
    // The planner always lays the items along a row. Constants here simplify every address.
    items.row_step = 0;
    items.col_step = 1;
    Matrix x = of_problem(params.x, items.problem);
    Matrix y = of_problem(params.y, items.problem);
    Matrix a = of_problem(params.a, items.problem);
    bool is_hermitian = has(a.flags, HERMITIAN);
    int real_item = is_hermitian ? int(min64(items.row - items.col, i64(ITEMS))) : ITEMS;
    Walk walk = walk_along_row(a, items.row, items.col, 1);

    T sums[ITEMS];
    if (items.count == ITEMS) {
        ALL_ITEMS sums[item] = load(address_after(walk, item));
    } else {
        ALL_ITEMS sums[item] = item < items.count ? load(address_after(walk, item)) : ZERO;
    }
    ALL_ITEMS sums[item] = real_part_if(item == real_item, sums[item]);
    add_term(sums, items, params.alpha.value, x, y, is_hermitian);
    if (params.is_rank_2) add_term(sums, items, params.mirror_alpha.value, y, x, is_hermitian);
    ALL_ITEMS if (item < items.count) {
        store_scalar(address_after(walk, item), real_part_if(item == real_item, sums[item]));
    }
}
