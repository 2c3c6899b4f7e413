/* One product, as a program that was written for OpenBLAS makes it. */
#include <cblas.h>

int main(void) {
    const blasint one = 1, two = 2;
    double a[] = {3, 4}, c = 0;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, one, one, two, 1, a, two, a, two, 0, &c, one);
    return c != 25;
}
