// (x, y) = (h11 x + h12 y, h21 x + h22 y) for rot and rotm, or (x, y) = (y, x) for swap.
#include "params/rotate.h"
#include "portable/elementwise.h"

KERNEL(RotateParams) {
    Items items;
    if (!find_items(items, params.grid, BLOCK)) return;
    Matrix x = of_problem(params.x, items.problem);
    Matrix y = of_problem(params.y, items.problem);
    // Outputs are never conjugated views. Saying so spares the loads a test.
    x.flags = y.flags = 0u;

    T h11 = params.cosine.value, h12 = params.sine.value;
    T h21 = -conjugate_if(true, h12), h22 = h11;
    if (params.is_modified) {
        i64 address = of_problem(params.rotm, items.problem).address;
        i64 stride = params.rotm.row_stride;
        // The flag says which entries are implied: -2 all, -1 none, 0 the diagonal, 1 the others.
        R flag = re(load(address));
        if (flag == R(-2)) return;
        h11 = flag == R(0) ? ONE : load(address + stride);
        h21 = flag > R(0) ? -ONE : load(address + 2 * stride);
        h12 = flag > R(0) ? ONE : load(address + 3 * stride);
        h22 = flag == R(0) ? ONE : load(address + 4 * stride);
    }
    T from_x[ITEMS], from_y[ITEMS];
    load_items(from_x, x, items);
    load_items(from_y, y, items);
    ALL_ITEMS if (item < items.count) {
        T old_x = from_x[item];
        T old_y = from_y[item];
        T new_x = add_product(times(h11, old_x), h12, old_y);
        T new_y = add_product(times(h21, old_x), h22, old_y);
        store_item(x, item_address(x, items, item), select_scalar(params.swaps, old_y, new_x));
        store_item(y, item_address(y, items, item), select_scalar(params.swaps, old_x, new_y));
    }
}
