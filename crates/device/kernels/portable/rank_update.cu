// A += alpha x yᵀ, and for a rank-2 update A += mirror_alpha y xᵀ too, in A's triangle if it has
// one. If A is HERMITIAN, the transposes are conjugated and the diagonal is made real.
#include "params/rank_update.h"
#include "portable/elementwise.h"

FUNCTION T load_entry(Matrix vector, i64 index, bool conjugates) {
    T stored = load(vector.address + index * vector.row_stride);
    return conjugate_if(has(vector.flags, CONJUGATED) != conjugates, stored);
}

KERNEL(RankUpdateParams) {
    Items items;
    if (!find_items(items, params.grid, BLOCK)) return;
    Matrix x = of_problem(params.x, items.problem);
    Matrix y = of_problem(params.y, items.problem);
    Matrix a = of_problem(params.a, items.problem);
    bool is_hermitian = has(a.flags, HERMITIAN);

    T updated[ITEMS];
    ALL_ITEMS if (item < items.count) {
        i64 i = items.row + item * items.row_step;
        i64 j = items.col + item * items.col_step;
        if (is_in_triangle(a.flags, i, j)) {
            bool is_real = is_hermitian && i == j;
            T x_i = load_entry(x, i, false);
            T y_j = load_entry(y, j, is_hermitian);
            T old = real_part_if(is_real, load(item_address(a, items, item)));
            T sum = add_product(old, x_i, scaled(params.alpha.value, y_j));
            if (params.is_rank_2) {
                T y_i = load_entry(y, i, false);
                T x_j = load_entry(x, j, is_hermitian);
                sum = add_product(sum, y_i, scaled(params.mirror_alpha.value, x_j));
            }
            updated[item] = real_part_if(is_real, sum);
        }
    }
    ALL_ITEMS if (item < items.count) {
        i64 i = items.row + item * items.row_step;
        i64 j = items.col + item * items.col_step;
        if (is_in_triangle(a.flags, i, j)) store_item(item_address(a, items, item), updated[item]);
    }
}
