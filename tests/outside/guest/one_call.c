/* Makes one call, and says whether it runs with another user's rights. */
#include <cblas.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    const double x = 3;
    puts(getuid() == geteuid() ? "ordinary" : "setuid");
    return cblas_ddot(1, &x, 1, &x, 1) != 9;
}
