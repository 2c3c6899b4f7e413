/* What our workers, and the program's own threads that have exited, cost in memory. */
#include "loaded.h"
#include <cblas.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

enum { N = 100, BATCH = 512, WORKERS = 8, THREADS = 1000 };
static double a[N * N], c[BATCH * N * N];

/* In a batch, each worker needs scratch of its own. */
static int workers(void) {
    FUNCTION(ferroblas_set_num_threads)(WORKERS + 1);
    const long before = address_space();
    for (int round = 0; round < 4; round++)
        FUNCTION(cblas_dgemm_batch_strided)(CblasColMajor, CblasTrans, CblasTrans, N, N, N, 1, a, N, 0,
                                            a, N, 0, 0, c, N, N * N, BATCH);
    const long each = (address_space() - before) / WORKERS;
    fprintf(stderr, "%ld KiB of address space for each worker\n", each);
    return each < 2048 || each > 6144;
}

static pthread_key_t key;

static void multiply(void *unused) {
    FUNCTION(cblas_dgemm)(CblasColMajor, CblasTrans, CblasTrans, N, N, N, 1, a, N, a, N, 0, c, N);
}

static void *arm_destructor(void *unused) {
    pthread_setspecific(key, a);
    return NULL;
}

static size_t heap_in_use(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Each thread makes its only call from a pthread key's destructor, which runs after the destructors
 * of `thread_local` values. */
static int late_calls(void) {
    pthread_key_create(&key, multiply);
    size_t before = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        assert(pthread_create(&thread, NULL, arm_destructor, NULL) == 0);
        pthread_join(thread, NULL);
        if (i == 9) before = heap_in_use();
    }
    const long each = (long)(heap_in_use() - before) / (THREADS - 10);
    fprintf(stderr, "%ld bytes kept for each thread\n", each);
    return each > 16;
}

int main(int argc, char **argv) {
    load_library();
    return strcmp(argv[1], "workers") == 0 ? workers() : late_calls();
}
