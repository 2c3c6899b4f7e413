// Prints the best time of a few LAPACK drivers, on whatever BLAS the loader finds.

#include "clock.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dgetrf_(int *m, int *n, double *a, int *lda, int *pivots, int *info);
void dpotrf_(char *uplo, int *n, double *a, int *lda, int *info, size_t);
void dgeqrf_(int *m, int *n, double *a, int *lda, double *tau, double *work, int *len, int *info);
void dsyevd_(char *job, char *uplo, int *n, double *a, int *lda, double *values, double *work,
             int *len, int *integers, int *integers_len, int *info, size_t, size_t);

static void race(int n) {
    int len = 2 * n * n + 70 * n, integers_len = 5 * n + 3, info = 0;
    size_t bytes = sizeof(double) * n * n;
    double *original = malloc(bytes), *a = malloc(bytes), *values = calloc(n, sizeof(double));
    double *work = calloc(len, sizeof(double));
    int *integers = calloc(integers_len, sizeof(int));
    if (!original || !a || !values || !work || !integers) exit(1);
    for (int j = 0; j < n; j++) {
        for (int i = j; i < n; i++) original[j * n + i] = original[i * n + j] = drand48() - 0.5;
    }
    const char *names[] = {"dgetrf", "dpotrf", "dgeqrf", "dsyevd"};
    for (int which = 0; which < 4; which++) {
        double best = 1e9;
        for (double begun = now(); now() - begun < 0.3;) {
            memcpy(a, original, bytes);
            for (int i = 0; i < n && which == 1; i++) a[i * n + i] += n;
            double start = now();
            if (which == 0) dgetrf_(&n, &n, a, &n, integers, &info);
            if (which == 1) dpotrf_("L", &n, a, &n, &info, 1);
            if (which == 2) dgeqrf_(&n, &n, a, &n, values, work, &len, &info);
            if (which == 3) {
                dsyevd_("V", "L", &n, a, &n, values, work, &len, integers, &integers_len, &info, 1, 1);
            }
            double taken = now() - start;
            if (info != 0) exit(1);
            best = taken < best ? taken : best;
        }
        printf("%s %d=%g\n", names[which], n, best);
    }
    free(original), free(a), free(values), free(work), free(integers);
}

int main(void) {
    race(100);
    race(2000);
    return 0;
}
