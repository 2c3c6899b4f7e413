/* Calls the library through dlsym, so that a test works whether or not it is linked. If it is only
 * loaded by dlopen, its thread-local storage has to be allocated on first use. */
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static void *library;

static void load_library(void) { assert((library = dlopen("libferroblas.so", RTLD_NOW))); }

#define FUNCTION(name) ((__typeof__(&name))dlsym(library, #name))

/* The process's address space, in KiB. */
static long address_space(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}
