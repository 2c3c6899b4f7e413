/* Makes each kind of call as the first call of a forked child that has little or no memory left. */
#include "loaded.h"
#include <blas.h>
#include <cblas.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { N = 400, CALLS = 8 };
static double ones[N * N], out[N * N];

/* Grows the stack in advance, because the limit on the address space would stop it later. */
static void __attribute__((noinline)) grow_stack(void) {
    volatile char stack[1 << 19];
    for (size_t i = 0; i < sizeof stack; i += 512) stack[i] = 0;
}

static void use_up_memory(long spare_kib) {
    grow_stack();
    const rlim_t used = address_space() * 1024;
    setrlimit(RLIMIT_AS, &(struct rlimit){used, RLIM_INFINITY});
    for (size_t size = 1 << 20; size >= 8; size -= size > 2048 ? size / 2 : 8)
        for (void *volatile block = ones; block;) block = malloc(size);
    setrlimit(RLIMIT_AS, &(struct rlimit){used + spare_kib * 1024, RLIM_INFINITY});
}

static int is_right(int call) {
    const CBLAS_LAYOUT layout = CblasColMajor;
    const CBLAS_TRANSPOSE plain = CblasNoTrans;
    const int32_t n = N, one = 1;
    switch (call) {
    case 0:
        FUNCTION(cblas_dgemm)(layout, CblasTrans, plain, N, N, N, 1, ones, N, ones, N, 0, out, N);
        return out[0] == N && out[N * N - 1] == N;
    case 1:
        FUNCTION(cblas_dtrsm)(layout, CblasLeft, CblasLower, plain, CblasUnit, N, N, 1, ones, N, out, N);
        return out[N * N - N] == 1 && out[N * N - 1] == 0;
    case 2:
        FUNCTION(cblas_dgemv)(layout, plain, N, N, 1, ones, N, ones, 3, 1, out, -2);
        return out[0] == N + 1 && out[1] == 1;
    case 3:
        FUNCTION(cblas_dspmv)(layout, CblasUpper, N, 1, ones, ones, 2, 0, out, 2);
        return out[2 * N - 2] == N;
    case 4:
        FUNCTION(cblas_dtrmv)(layout, CblasLower, plain, CblasNonUnit, N, ones, N, out, 1);
        return out[0] == 1 && out[N - 1] == N;
    case 5:
        FUNCTION(cblas_dsyr2)(layout, CblasUpper, N, 1, ones, 2, ones, 3, out, N);
        return out[1] == 1 && out[N * N - 1] == 3;
    case 6:
        FUNCTION(cblas_dgemm_batch)(layout, &plain, &plain, &n, &one, &n, ones, (const double *[]){ones, ones},
            &n, (const double *[]){ones, ones}, &n, ones, (double *[]){out, out + N}, &n, 1, &(int32_t){2});
        return out[2 * N - 1] == N + 1 && out[2 * N] == 1;
    default:
        FUNCTION(dgemm_)("X", "N", &n, &n, &n, ones, ones, &n, ones, &n, ones, out, &n);
        return out[0] == 1;
    }
}

int main(void) {
    load_library();
    for (int i = 0; i < N * N; i++) ones[i] = out[i] = 1;
    /* The KiB left free: none, enough for small allocations, enough for a worker's stack, and
     * enough for that stack and a huge page. */
    const long spares[] = {0, 200, 2300, 6500};
    for (int call = 0; call < CALLS; call++) {
        for (int spare = 0; spare < 4; spare++) {
            if (fork() == 0) {
                alarm(60);
                use_up_memory(spares[spare]);
                exit(!is_right(call));
            }
            int status;
            wait(&status);
            if (status != 0) {
                fprintf(stderr, "call %d with %ld KiB spare: status %d\n", call, spares[spare], status);
                return 1;
            }
        }
    }
}
