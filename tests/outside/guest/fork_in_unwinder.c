/* Forks while another thread holds the lock of dl_iterate_phdr, as an unwinder or a profiler may.
 * The child inherits that lock held, and makes its first threaded call. */
#define _GNU_SOURCE
#include <assert.h>
#include <cblas.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 1 << 20, SECONDS_TO_GIVE_UP = 20 };
static double x[N] = {1};
static sem_t is_holding, may_release;

static int hold(struct dl_phdr_info *library, size_t size, void *unused) {
    sem_post(&is_holding);
    sem_wait(&may_release);
    return 1;
}

static void *unwind(void *unused) {
    dl_iterate_phdr(hold, NULL);
    return NULL;
}

int main(void) {
    sem_init(&is_holding, 0, 0);
    sem_init(&may_release, 0, 0);
    pthread_t unwinder;
    pthread_create(&unwinder, NULL, unwind, NULL);
    sem_wait(&is_holding);
    if (fork() == 0) {
        alarm(SECONDS_TO_GIVE_UP);
        openblas_set_num_threads(2);
        cblas_dscal(N, 2, x, 1);
        _exit(x[0] != 2);
    }
    sem_post(&may_release);
    pthread_join(unwinder, NULL);
    int status;
    wait(&status);
    assert(status == 0);
    puts("the child computed");
}
