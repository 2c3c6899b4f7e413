/* Calls LAPACK's solvers in both integer widths. It prints "right", or aborts. */

#include <assert.h>
#include <ferroblas_lapack.h>
#include <stdio.h>
#include <string.h>

static char refused[32];

void xerbla_(const char *routine, const int32_t *position, size_t len) {
    snprintf(refused, sizeof refused, "%.*s %d", (int)len, routine, *position);
}

static void solves_with_64_bit_integers(void) {
    double a[] = {2, 4, 1, 4}, x[] = {4, 12};
    const int64_t one = 1, two = 2;
    int64_t pivots[] = {-1, -1}, info = -1;
    dgesv_64_(&two, &one, a, &two, pivots, x, &two, &info);
    assert(info == 0 && pivots[0] == 2 && pivots[1] == 2 && x[0] == 1 && x[1] == 2);
}

static void names_the_zero_pivot(void) {
    float a[] = {1, 2, 2, 4};
    const int32_t two = 2;
    int32_t pivots[2], info;
    sgetrf_(&two, &two, a, &two, pivots, &info);
    assert(info == 2);
}

static void answers_a_query_and_refuses_less(void) {
    double a[6] = {0}, tau[2], work[2];
    const int32_t query = -1, one = 1, two = 2, three = 3;
    int32_t info;
    dgeqrf_(&three, &two, a, &three, tau, work, &query, &info);
    assert(info == 0 && work[0] == 2);
    dgeqrf_(&three, &two, a, &three, tau, work, &one, &info);
    assert(info == -7 && !strcmp(refused, "DGEQRF 7"));
}

static void swaps_with_spaced_pivots_backwards(void) {
    double x[] = {10, 11, 12, 13};
    const int32_t one = 1, two = 2, three = 3, four = 4, backwards = -2;
    int32_t pivots[] = {0, 3, 0, 4};
    dlaswp_(&one, x, &four, &two, &three, pivots, &backwards);
    assert(x[0] == 10 && x[1] == 13 && x[2] == 11 && x[3] == 12);
}

int main(void) {
    solves_with_64_bit_integers();
    names_the_zero_pivot();
    answers_a_query_and_refuses_less();
    swaps_with_spaced_pivots_backwards();
    puts("right");
}
