/* Three objects: a library whose constructor calls BLAS (INNER), one that depends on it (OUTER),
 * and a program. The constructors print the order in which they run. */
#include <cblas.h>
#include <stdio.h>

#if defined INNER
enum { N = 1 << 20 };
static double x[N];

__attribute__((constructor)) static void inner(void) {
    puts("inner begins");
    openblas_set_num_threads(2);
    cblas_dscal(N, 2, x, 1);
    puts("inner ends");
}
#elif defined OUTER
__attribute__((constructor)) static void outer(void) { puts("outer"); }
#else
int main(void) {}
#endif
