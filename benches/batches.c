// Prints the best time of strided batches of dgemm, on whatever BLAS the loader finds. A rival is
// timed with a loop of calls, and with its batched call if it has one, and the faster counts.

#define _GNU_SOURCE
#include "clock.h"
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COL_MAJOR = 102, NO_TRANS = 111 };
typedef void Batch(int layout, int op_a, int op_b, int m, int n, int k, double alpha, double *a,
                   int lda, int stride_a, double *b, int ldb, int stride_b, double beta, double *c,
                   int ldc, int stride_c, int count);
void dgemm_(char *op_a, char *op_b, int *m, int *n, int *k, double *alpha, double *a, int *lda,
            double *b, int *ldb, double *beta, double *c, int *ldc, size_t, size_t);

// Times `batch`, or a loop of dgemm calls if that is null. A, B and C take `kib` KiB together, at
// 24 bytes for one entry of each.
static double best_time(Batch *batch, int n, int kib) {
    int size = n * n, count = kib * 1024 / (24 * size), len = size * count;
    double *a = aligned_alloc(64, 24 * (size_t)len), one = 1, zero = 0, best = 1e9;
    if (!a) exit(1);
    double *b = a + len, *c = b + len;
    for (int i = 0; i < 3 * len; i++) a[i] = drand48() - 0.5;
    for (double begun = now(); now() - begun < 0.1;) {
        double start = now();
        if (batch) {
            batch(COL_MAJOR, NO_TRANS, NO_TRANS, n, n, n, 1, a, n, size, b, n, size, 0, c, n, size,
                  count);
        }
        for (int at = 0; at < len && !batch; at += size) {
            dgemm_("N", "N", &n, &n, &n, &one, a + at, &n, b + at, &n, &zero, c + at, &n, 1, 1);
        }
        best = fmin(best, now() - start);
    }
    // Verify the last entry of the last product.
    double last = 0;
    for (int i = 0; i < n; i++) last += a[len - 1 - i * n] * b[len - 1 - i];
    if (!(fabs(last - c[len - 1]) < 1e-12)) exit(1);
    free(a);
    return best;
}

int main(int count, char **arguments) {
    Batch *batch = (Batch *)dlsym(RTLD_DEFAULT, "cblas_dgemm_batch_strided");
    int is_ours = dlsym(RTLD_DEFAULT, "ferroblas_get_num_threads") != NULL;
    int kib = count > 1 ? atoi(arguments[1]) : 512, sides[] = {4, 8, 12, 16, 24, 32};
    for (int at = 0; at < 6; at++) {
        double best = best_time(batch, sides[at], kib);
        if (batch && !is_ours) best = fmin(best, best_time(NULL, sides[at], kib));
        printf("dgemm %2d, %d KiB=%g\n", sides[at], kib, best);
    }
    return 0;
}
