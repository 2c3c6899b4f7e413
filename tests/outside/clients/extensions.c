/* The extensions, against plain loops on small integers, whose sums are exact. */
#include <assert.h>
#include <blas.h>
#include <cblas_64.h>
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double complex Z;
enum { LD = 9, LEN = LD * LD };
static const CBLAS_LAYOUT LAYOUTS[] = {CblasColMajor, CblasRowMajor};
static const CBLAS_TRANSPOSE OPS[] = {CblasNoTrans, CblasTrans, CblasConjTrans, CblasConjNoTrans};
static const Z ALPHA = 2 - I, BETA = 1 + I, ONE = 1, ZERO = 0;
static int refused;

void cblas_xerbla(int32_t position, const char *routine, const char *format, ...) { refused = position; }

static int at(CBLAS_LAYOUT layout, int ld, int i, int j) {
    return layout == CblasColMajor ? i + j * ld : i * ld + j;
}

static int transposes(CBLAS_TRANSPOSE op) { return op == CblasTrans || op == CblasConjTrans; }

static int at_op(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE op, int ld, int i, int j) {
    return transposes(op) ? at(layout, ld, j, i) : at(layout, ld, i, j);
}

static Z entry(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE op, const Z *a, int i, int j) {
    Z stored = a[at_op(layout, op, LD, i, j)];
    return op == CblasConjTrans || op == CblasConjNoTrans ? conj(stored) : stored;
}

static void fill(Z *a, int len) {
    for (int i = 0; i < len; i++) a[i] = rand() % 7 - 3 + I * (rand() % 7 - 3);
}

static void expect(const Z *got, const Z *want, int len) {
    for (int i = 0; i < len; i++) assert(got[i] == want[i]);
}

static void copies(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE op) {
    const int32_t rows = 3, cols = 5, lda = LD, ldb = 6;
    const int m = transposes(op) ? cols : rows, n = rows + cols - m;
    Z a[LEN], b[LEN] = {0}, by_fortran[LEN] = {0}, want[LEN] = {0}, in_place[LEN];
    fill(a, LEN);
    memcpy(in_place, a, sizeof a);
    cblas_zomatcopy(layout, op, rows, cols, &ALPHA, a, lda, b, ldb);
    cblas_zimatcopy_64(layout, op, rows, cols, &ALPHA, in_place, lda, ldb);
    zomatcopy_(layout == CblasColMajor ? "C" : "R", &"NTCR"[op - CblasNoTrans], &rows, &cols, &ALPHA,
               a, &lda, by_fortran, &ldb);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            int place = at(layout, ldb, i, j);
            want[place] = ALPHA * entry(layout, op, a, i, j);
            assert(in_place[place] == want[place]);
        }
    expect(b, want, LEN);
    expect(by_fortran, want, LEN);

    cblas_zgeadd(layout, m, n, &ALPHA, a, lda, &BETA, b, ldb);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            int place = at(layout, ldb, i, j);
            want[place] = ALPHA * a[at(layout, lda, i, j)] + BETA * want[place];
        }
    expect(b, want, LEN);
}

static void complex_products(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE op) {
    Z a[LEN], b[LEN], c[LEN] = {0}, c3m[LEN] = {0}, want[LEN] = {0}, y[4], x[4];
    fill(a, LEN);
    fill(b, LEN);
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 3; j++)
            for (int k = 0; k < 4; k++)
                want[at(layout, LD, i, j)] += entry(layout, op, a, i, k) * conj(b[at(layout, LD, k, j)]);
    cblas_zgemm(layout, op, CblasConjNoTrans, 4, 3, 4, &ONE, a, LD, b, LD, &ZERO, c, LD);
    cblas_zgemm3m(layout, op, CblasConjNoTrans, 4, 3, 4, &ONE, a, LD, b, LD, &ZERO, c3m, LD);
    expect(c, want, LEN);
    expect(c3m, want, LEN);

    cblas_zgemv(layout, op, 4, 4, &ONE, a, LD, b, 1, &ZERO, y, 1);
    memcpy(x, b, sizeof x);
    cblas_ztrmv(layout, transposes(op) ? CblasUpper : CblasLower, op, CblasNonUnit, 4, a, LD, x, 1);
    for (int i = 0; i < 4; i++)
        for (int k = 0; k < 4; k++) {
            y[i] -= entry(layout, op, a, i, k) * b[k];
            x[i] -= k <= i ? entry(layout, op, a, i, k) * b[k] : 0;
        }
    expect(y, (Z[4]){0}, 4);
    expect(x, (Z[4]){0}, 4);
}

/* Each batch must give what single calls give. */
static void batches(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE op) {
    Z a[3 * LEN], old[3 * LEN], want[3 * LEN], strided[3 * LEN], listed[3 * LEN];
    fill(a, 3 * LEN);
    fill(old, 3 * LEN);
    const void *as[] = {a, a + LEN, a + 2 * LEN};
    void *outputs[] = {listed, listed + LEN, listed + 2 * LEN};
    const int32_t m[] = {4, 4}, n[] = {3, 3}, ld[] = {LD, LD}, inc[] = {2, 2}, sizes[] = {1, 2};
    const CBLAS_TRANSPOSE ops[] = {op, op};
    const Z alphas[] = {ALPHA, ALPHA}, betas[] = {BETA, BETA};
    for (int is_trsm = 0; is_trsm < 2; is_trsm++) {
        memcpy(want, old, sizeof old), memcpy(strided, old, sizeof old), memcpy(listed, old, sizeof old);
        if (is_trsm) {
            for (int p = 0; p < 3 * LEN; p += LEN)
                cblas_ztrsm(layout, CblasRight, CblasLower, op, CblasUnit, 4, 3, &ALPHA, a + p, LD,
                            want + p, LD);
            cblas_ztrsm_batch_strided(layout, CblasRight, CblasLower, op, CblasUnit, 4, 3, &ALPHA, a,
                                      LD, LEN, strided, LD, LEN, 3);
            cblas_ztrsm_batch(layout, (CBLAS_SIDE[]){CblasRight, CblasRight},
                              (CBLAS_UPLO[]){CblasLower, CblasLower}, ops,
                              (CBLAS_DIAG[]){CblasUnit, CblasUnit}, m, n, alphas, as, ld, outputs, ld,
                              2, sizes);
        } else {
            for (int p = 0; p < 3 * LEN; p += LEN)
                cblas_zgemv(layout, op, 4, 3, &ALPHA, a + p, LD, a + p, 2, &BETA, want + p, 2);
            cblas_zgemv_batch_strided(layout, op, 4, 3, &ALPHA, a, LD, LEN, a, 2, LEN, &BETA, strided,
                                      2, LEN, 3);
            cblas_zgemv_batch(layout, ops, m, n, alphas, as, ld, as, inc, betas, outputs, inc, 2, sizes);
        }
        assert(memcmp(want, old, sizeof old));
        expect(strided, want, 3 * LEN);
        expect(listed, want, 3 * LEN);
    }
    /* The second group has an increment of zero, so not even the first is computed. */
    cblas_zgemv_batch(layout, ops, m, n, alphas, as, ld, as, inc, betas, outputs, (int32_t[]){2, 0}, 2,
                      sizes);
    assert(refused == 12);
    expect(listed, want, 3 * LEN);
}

static void integer_product(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE op, CBLAS_OFFSET offsets) {
    /* Two sides have more than one block. */
    enum { M = 520, N = 3, K = 530, WIDE = 531 };
    static uint8_t a[WIDE * WIDE], b[WIDE * WIDE];
    static int32_t c[WIDE * WIDE], oc[WIDE];
    for (int i = 0; i < WIDE * WIDE; i++) a[i] = rand(), b[i] = rand(), c[i] = i % 100;
    for (int i = 0; i < WIDE; i++) oc[i] = 7 + i;
    cblas_gemm_s8u8s32(layout, op, CblasTrans, offsets, M, N, K, 2, a, WIDE, -3, b, WIDE, 5, -1, c, WIDE,
                       oc);
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            int sum = 0, place = at(layout, WIDE, i, j);
            for (int k = 0; k < K; k++) {
                uint8_t x = a[at_op(layout, op, WIDE, i, k)], y = b[at(layout, WIDE, j, k)];
                sum += layout == CblasColMajor ? ((int8_t)x - 3) * (y + 5) : (x - 3) * ((int8_t)y + 5);
            }
            int offset = oc[offsets == CblasRowOffset ? j : offsets == CblasColOffset ? i : 0];
            assert(c[place] == 2 * sum - place % 100 + offset);
        }
}

static void narrow_products(void) {
    /* 1, 2, 3 and 4 in each type. */
    const uint16_t brain[] = {0x3f80, 0x4000, 0x4040, 0x4080}, half[] = {0x3c00, 0x4000, 0x4200, 0x4400};
    const float want[] = {7, 10, 15, 22};
    __typeof__(cblas_sbgemm) *products[] = {cblas_sbgemm, cblas_gemm_bf16bf16f32, cblas_shgemm,
                                            cblas_gemm_f16f16f32};
    for (int i = 0; i < 4; i++) {
        float c[4];
        const uint16_t *a = i < 2 ? brain : half;
        products[i](CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
        assert(!memcmp(c, want, sizeof c));
    }
    uint16_t ten;
    cblas_hgemm(CblasColMajor, CblasTrans, CblasNoTrans, 1, 1, 2, half[1], half, 2, half, 2, 0, &ten, 1);
    float y[2];
    cblas_sbgemv(CblasRowMajor, CblasNoTrans, 2, 2, 1, brain, 2, brain, 1, 0, y, 1);
    assert(ten == 0x4900 && y[0] == 5 && y[1] == 11 && cblas_sbdot(4, brain, 1, brain, -1) == 20);
}

int main(void) {
    for (int layout = 0; layout < 2; layout++)
        for (int op = 0; op < 4; op++) {
            copies(LAYOUTS[layout], OPS[op]);
            complex_products(LAYOUTS[layout], OPS[op]);
            if (OPS[op] == CblasConjNoTrans) continue;
            batches(LAYOUTS[layout], OPS[op]);
            integer_product(LAYOUTS[layout], OPS[op], CblasRowOffset + op);
        }
    narrow_products();
    int major, minor, patch;
    assert(sscanf(ferroblas_get_version(), "%d.%d.%d", &major, &minor, &patch) == 3);
    puts("right");
}
