/* Takes its BLAS from our archive, and something else from OpenBLAS's, as it would take LAPACK. */
#include <assert.h>
#include <cblas.h>

extern int other_thread_count;

int main(void) {
    openblas_set_num_threads(3);
    assert(other_thread_count == 3);
    assert(cblas_dasum(1, &(double){-2}, 1) == 2);
}
