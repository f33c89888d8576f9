/* A suspend, as one process sees it: the wall clock jumps and the monotonic one does not.
   The size of the file that SLEPT names is the number of hours. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

static int (*real)(clockid_t, struct timespec *);
static const char *slept;

int clock_gettime(clockid_t clock, struct timespec *now) {
    struct stat file;
    if (!real) {
        slept = getenv("SLEPT");
        real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    int result = real(clock, now);
    if ((clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) && slept && !stat(slept, &file))
        now->tv_sec += 3600 * file.st_size;
    return result;
}
