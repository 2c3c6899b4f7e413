/* A parent and its forked children. Each computes a dot product of a different length, so that
 * their profiles can be told apart. */
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static double x[9];

static void child(int n, void (*leave)(int)) {
    if (fork() == 0) {
        cblas_ddot(n, x, 1, x, 1);
        leave(0);
    }
    wait(NULL);
}

static void last(void) { cblas_ddot(5, x, 1, x, 1); }

int main(int count, char **arguments) {
    child(1, exit);
    if (count > 1) atexit(last);
    cblas_ddot(2, x, 1, x, 1);
    child(3, exit);
    if (count > 1) child(4, _exit);
    if (chdir("/") != 0) return 1;
    puts("done");
    return count > 1 ? atoi(arguments[1]) : 0;
}
