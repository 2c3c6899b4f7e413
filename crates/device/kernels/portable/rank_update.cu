// A += alpha x yᵀ, and for a rank-2 update A += mirror_alpha y xᵀ too, in A's triangle if it has
// one. If A is HERMITIAN, the transposes are conjugated and the diagonal is made real.
//
// A triangle of order n is folded into a rectangle of n + 1 rows, so that no thread is idle. Each
// long column gives its top to a short one. For a lower triangle of order 4, by column:
//
//   0 . . .        3 2
//   0 1 . .        0 2
//   0 1 2 .   ->   0 1
//   0 1 2 3        0 1
//                  0 1
#include "params/rank_update.h"
#include "portable/elementwise.h"

FUNCTION T load_entry(Matrix vector, i64 index, bool conjugates) {
    T stored = load(vector.address + index * vector.row_stride);
    return conjugate_if(has(vector.flags, CONJUGATED) != conjugates, stored);
}

struct Entry {
    i64 row, col;
    bool exists;
};

// The entry of A that is a thread's item. If there is none, it is another that may be read.
FUNCTION Entry entry_of(Items items, int item, uint a_flags, i64 grid_rows) {
    Entry entry;
    entry.exists = item < items.count;
    entry.row = items.row + (entry.exists ? item * items.row_step : 0);
    entry.col = items.col + (entry.exists ? item * items.col_step : 0);
    if (!has(a_flags, LOWER | UPPER)) return entry;
    i64 last = grid_rows - 2;
    bool is_folded = entry.row <= entry.col;
    // The middle column of an odd order has no partner.
    entry.exists = entry.exists && !(is_folded && 2 * entry.col == last);
    entry.row += is_folded ? last - entry.col : i64(-1);
    entry.col = is_folded ? last - entry.col : entry.col;
    // An upper triangle is a lower one with its rows and columns reversed.
    if (has(a_flags, UPPER)) {
        entry.row = last - entry.row;
        entry.col = last - entry.col;
    }
    return entry;
}

KERNEL(RankUpdateParams) {
    Items items;
    if (!find_items(items, params.grid, BLOCK)) return;
    Matrix x = of_problem(params.x, items.problem);
    Matrix y = of_problem(params.y, items.problem);
    Matrix a = of_problem(params.a, items.problem);
    bool is_hermitian = has(a.flags, HERMITIAN);

    Entry entries[ITEMS];
    T sums[ITEMS];
    ALL_ITEMS {
        entries[item] = entry_of(items, item, a.flags, params.grid.rows);
        sums[item] = load(address_of(a, entries[item].row, entries[item].col));
    }
    ALL_ITEMS {
        T old = real_part_if(is_hermitian && entries[item].row == entries[item].col, sums[item]);
        T x_i = load_entry(x, entries[item].row, false);
        T y_j = load_entry(y, entries[item].col, is_hermitian);
        sums[item] = add_product(old, x_i, scaled(params.alpha.value, y_j));
    }
    if (params.is_rank_2) ALL_ITEMS {
        T y_i = load_entry(y, entries[item].row, false);
        T x_j = load_entry(x, entries[item].col, is_hermitian);
        sums[item] = add_product(sums[item], y_i, scaled(params.mirror_alpha.value, x_j));
    }
    ALL_ITEMS if (entries[item].exists) {
        bool is_real = is_hermitian && entries[item].row == entries[item].col;
        i64 address = address_of(a, entries[item].row, entries[item].col);
        store_item(address, real_part_if(is_real, sums[item]));
    }
}
