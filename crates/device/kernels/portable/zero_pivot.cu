// The outcome of a triangular factor: zero, or one more than the index of its diagonal's first zero.
#include "params/zero_pivot.h"
#include "portable/memory_panel.h"

SHARED(i64, found, THREADS);

KERNEL(ZeroPivotParams) {
    Member member = member_of(BLOCK, params.log2_group_threads, params.problem_count, params.order);
    Matrix a = of_problem(params.a, member.problem);
    i64 first = params.order;
    OWN_ROWS(member, 0) {
        if (is_zero(load(address_of(a, row, row)))) first = min64(first, row);
    }
    ALL_LEVELS(member) {
        if (member.index >= width && member.index < 2 * width) found[THREAD] = first;
        barrier();
        if (member.index < width) first = min64(first, found[THREAD + width]);
    }
    if (member.index == 0 && member.rows > i64(0)) {
        i64 outcome = first < params.order ? first + 1 : i64(0);
        store_int64(of_problem(params.outcome, member.problem).address, outcome);
    }
}
