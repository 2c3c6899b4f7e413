// Copies a triangle or a trapezoid, with a thread for each entry.
//
// The source's flags say what its other entries stand for, and the target's which are written. The
// two may be the same matrix.
#include "common/matrix.h"
#include "params/copy_triangle.h"

KERNEL(CopyTriangleParams) {
    i64 index = BLOCK * THREADS + THREAD;
    i64 line = quotient(index, params.rows);
    i64 problem = quotient(line, params.cols);
    i64 row = index - line * params.rows;
    i64 col = line - problem * params.cols;
    uint written = params.target.flags;
    if (problem >= params.problem_count || !is_in_triangle(written, row, col)) return;
    if (row == col && has(written, UNIT_DIAGONAL)) return;

    Matrix source = of_problem(params.source, problem);
    T entry = as_viewed(source, load_structured(source, source.flags, row, col));
    store_scalar(address_of(of_problem(params.target, problem), row, col), entry);
    if (params.has_scaled_target) {
        T scale = load(address_of(of_problem(params.scales, problem), col, i64(0)));
        T product = times(entry, as_viewed(params.scales, scale));
        store_scalar(address_of(of_problem(params.scaled_target, problem), row, col), product);
    }
}
