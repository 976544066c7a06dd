/* Preloaded, this steps one process's wall clock by the seconds in a file, and leaves the machine's alone.
   libfaketime 0.9.10 makes Python's time.sleep fail unless it also fakes the monotonic clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int (*true_clock)(clockid_t, struct timespec *);
static const volatile int64_t *offset_s;

__attribute__((constructor)) static void start(void) {
    int file = open(getenv("CLOCK_OFFSET_FILE"), O_RDONLY);
    offset_s = mmap(NULL, sizeof *offset_s, PROT_READ, MAP_SHARED, file, 0);
    close(file);
    true_clock = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!true_clock) start();
    int status = true_clock(clock, now);
    if (status == 0 && clock == CLOCK_REALTIME) now->tv_sec += *offset_s;
    return status;
}
