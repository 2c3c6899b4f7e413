/* Prints the default thread count, and the CPUs of a worker, in a process with an OpenMP runtime.
 * Unless argv[1] is "-", the program first binds itself to that CPU. */
#define _GNU_SOURCE
#include <assert.h>
#include <cblas.h>
#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { N = 1 << 20 };
static double x[N];

int main(int argc, char **argv) {
    /* If it is not linked, this loads it as a Python package would. It binds the main thread. */
    assert(dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL));
    cpu_set_t cpus, before, after;
    if (argv[1][0] != '-') {
        CPU_ZERO(&cpus);
        CPU_SET(atoi(argv[1]), &cpus);
        assert(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    }
    sched_getaffinity(0, sizeof before, &before);
    printf("%d:", ferroblas_get_num_threads());
    ferroblas_set_num_threads(2);
    cblas_dscal(N, 2, x, 1);
    sched_getaffinity(0, sizeof after, &after);
    assert(CPU_EQUAL(&before, &after));

    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        const int id = atoi(task->d_name);
        if (id == 0 || id == getpid()) continue;
        sched_getaffinity(id, sizeof cpus, &cpus);
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &cpus)) printf(" %d", cpu);
    }
}
