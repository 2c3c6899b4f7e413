/* Reads both of the library's events through PAPI. */
#include <assert.h>
#include <cblas.h>
#include <papi.h>
#include <sde_lib.h>
#include <stdint.h>
#include <stdio.h>

struct key {
    char name[16], device[16], options[8];
    int64_t m, n, k, kl, ku, batch;
};

int main(void) {
    static double a[200], b[200], c[200];
    const double one[2] = {1, 0};
    int events = PAPI_NULL;
    long long values[2];
    assert(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
    assert(PAPI_create_eventset(&events) == PAPI_OK);
    assert(PAPI_add_named_event(events, "sde:::blas::flops") == PAPI_OK);
    assert(PAPI_add_named_event(events, "sde:::blas::counter") == PAPI_OK);
    assert(PAPI_start(events) == PAPI_OK);
    for (int turn = 0; turn < 3; turn++)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, 4, 5, 6, 1, a, 4, b, 5, 0, c, 4);
    cblas_zsyrk(CblasColMajor, CblasLower, CblasNoTrans, 3, 2, one, a, 3, one, c, 3);
    assert(PAPI_stop(events, values) == PAPI_OK);

    printf("flops %lld\n", values[0]);
    for (cset_list_object_t *entry = (void *)values[1]; entry; entry = entry->next) {
        const struct key *key = entry->ptr;
        assert(entry->type_size == sizeof *key);
        printf("%s %s %s %ld %ld %ld batch %ld: %u\n", key->name, key->device, key->options, key->m,
               key->n, key->k, key->batch, entry->count);
    }
}
