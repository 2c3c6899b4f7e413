/* Uses both headers, the extensions, and error handlers of its own. */
#include <assert.h>
#include <blas.h>
#include <cblas.h>
#include <stdio.h>
#include <string.h>

static char refused[40];

void xerbla_(const char *routine, const int32_t *position, size_t len) {
    snprintf(refused, sizeof refused, "%.*s %d", (int)len, routine, *position);
}

void cblas_xerbla(int32_t position, const char *routine, const char *format, ...) {
    snprintf(refused, sizeof refused, "%s %d", routine, position);
}

static void expect(const double *got, const double *want, int count) {
    for (int i = 0; i < count; i++) assert(got[i] == want[i]);
}

static void batches(void) {
    const double a[] = {1, 2, 3, 4, 5, 6};
    double c[] = {1, 1, 1};
    cblas_dgemm_batch_strided(CblasRowMajor, CblasNoTrans, CblasTrans, 1, 1, 2, 1, a, 2, 2, a, 2, 0,
                              1, c, 1, 1, 3);
    expect(c, (double[]){6, 12, 18}, 3);

    CBLAS_TRANSPOSE ops[] = {CblasNoTrans, CblasNoTrans};
    int64_t ones[] = {1, 1}, depths[] = {2, 1}, ldb[] = {2, 0}, sizes[] = {2, 1};
    const double *inputs[] = {a, a + 2, a + 5}, alpha[] = {1, 10}, beta[] = {0, 1};
    double *outputs[] = {c, c + 1, c + 2};
    /* The second group's ldb is bad, so the first must not be computed either. */
    for (; ldb[1] < 2; ldb[1]++) {
        expect(c, (double[]){6, 12, 18}, 3);
        cblas_dgemm_batch_64(CblasColMajor, ops, ops, ones, ones, depths, alpha, inputs, ones,
                             inputs, ldb, beta, outputs, ones, 2, sizes);
    }
    expect(c, (double[]){5, 25, 378}, 3);
}

int main(void) {
    const double a[] = {1, 2, 3, 4, 5, 6}, one = 1;
    double c[] = {-1, -1, -1, -1};
    cblas_dgemmt(CblasRowMajor, CblasUpper, CblasNoTrans, CblasTrans, 2, 3, 1, a, 3, a, 3, 0, c, 2);
    expect(c, (double[]){14, 32, -1, 77}, 4);
    cblas_daxpby_64(4, 2, a, 1, -1, c, 1);
    expect(c, (double[]){-12, -28, 7, -69}, 4);
    assert(cblas_idamax(4, c, 1) == 3 && cblas_idamin(4, c, 1) == 2);
    assert(cblas_sdsdot(1, 1, (float[]){2}, 1, (float[]){3}, 1) == 7);

    const int32_t two = 2, unit = 1, zero = 0;
    ferroblas_complex_double dot = zdotc_(&unit, a, &unit, a + 2, &unit);
    assert(dot.re == 11 && dot.im == -2);
    dasumsub_(&two, a, &two, c);
    assert(c[0] == 4 && lsame_("n", "N") && !lsame_("n", "t"));

    dgemv_("N", &two, &two, &one, a, &two, a, &zero, &one, c, &unit);
    assert(!strcmp(refused, "DGEMV  8"));
    cblas_dgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, a, 2, a, 0, 1, c, 1);
    assert(!strcmp(refused, "cblas_dgemv 9"));

    ferroblas_set_num_threads(3);
    assert(ferroblas_get_num_threads() == 3);
    batches();
    puts("right");
}
