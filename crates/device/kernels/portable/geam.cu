// C = alpha A + beta B, which also serves axpy, axpby and scal. C may be A or B. For dgmm, C is the
// product of A and B, entry by entry.
#include "params/geam.h"
#include "portable/elementwise.h"

KERNEL(GeamParams) {
    Items items;
    if (!find_items(items, params.grid, BLOCK)) return;
    Matrix a = of_problem(params.a, items.problem);
    Matrix b = of_problem(params.b, items.problem);
    Matrix c = of_problem(params.c, items.problem);
    T alpha = params.alpha.value;
    T beta = params.beta.value;
    bool reads_a = params.always_reads_a || !is_zero(alpha);
    bool reads_b = !is_zero(beta);

    T from_a[ITEMS], from_b[ITEMS];
    ALL_ITEMS from_a[item] = from_b[item] = ZERO;
    if (reads_a) load_items(from_a, a, items);
    if (reads_b) load_items(from_b, b, items);
    ALL_ITEMS if (item < items.count) {
        T term = scaled(alpha, from_a[item]);
        T entry = reads_b ? term + scaled(beta, from_b[item]) : term;
        entry = select_scalar(params.multiplies, times(from_a[item], from_b[item]), entry);
        store_item(c, item_address(c, items, item), entry);
    }
}
