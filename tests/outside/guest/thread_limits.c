/* Sets the thread count by OpenBLAS's names, with the library that argv[1] names loaded too. */
#include <assert.h>
#include <cblas.h>
#include <dlfcn.h>
#include <stddef.h>

void openblas_set_num_threads_(const int *count);
int openblas_get_num_threads_(void);

int main(int argc, char **argv) {
    const int by_default = ferroblas_get_num_threads();
    openblas_set_num_threads(5);
    assert(ferroblas_get_num_threads() == 5 && openblas_get_num_threads() == 5);

    const int *other = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "other_thread_count");
    openblas_set_num_threads(7);
    assert(ferroblas_get_num_threads() == 7 && *other == 7);
    openblas_set_num_threads_(&(int){9});
    assert(openblas_get_num_threads_() == 9 && *other == 9);
    openblas_set_num_threads(-1);
    assert(ferroblas_get_num_threads() == by_default);
    assert(dlerror() == NULL);
}
