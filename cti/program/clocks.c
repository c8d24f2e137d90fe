/* Preloaded into one run of the unpatched program: its clocks go faster, and its date is wrong.
 * Whatever it prints from them then differs from other runs, however coarsely it is rounded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

/* 400 days, 7 hours, 29 minutes and 31 seconds, so that every field of a date is another. */
enum { CLOCKS = 8, LATER_SECONDS = ((400 * 24 + 7) * 60 + 29) * 60 + 31 };
static long long factor = 1, starts[CLOCKS];
static int (*real_clock)(clockid_t, struct timespec *);

/* Launchers and shells keep their clocks. */
__attribute__((constructor)) static void start(void)
{
    char path[PATH_MAX] = "";
    const char *root = getenv("CTI_ROOT");
    struct timespec now;
    real_clock = REAL(clock_gettime);
    for (int clock = 0; clock < CLOCKS; clock++)
        if (!real_clock(clock, &now))
            starts[clock] = now.tv_sec * 1000000000LL + now.tv_nsec;
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0 && !strncmp(path, root, strlen(root)))
        factor = 13;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int failed = (real_clock ? real_clock : REAL(clock_gettime))(clock, now);
    if (!failed && clock >= 0 && clock < CLOCKS) {
        long long passed = now->tv_sec * 1000000000LL + now->tv_nsec - starts[clock];
        long long shown = starts[clock] + factor * passed;
        *now = (struct timespec){shown / 1000000000, shown % 1000000000};
        if (factor > 1 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
            now->tv_sec += LATER_SECONDS;
    }
    return failed;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    struct timespec fine;
    clock_gettime(CLOCK_REALTIME, &fine);
    *now = (struct timeval){fine.tv_sec, fine.tv_nsec / 1000};
    return (void)zone, 0;
}

int timespec_get(struct timespec *now, int base)
{
    return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, now) ? base : 0;
}

time_t time(time_t *place)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return place ? *place = now.tv_sec : now.tv_sec;
}

clock_t clock(void)
{
    return factor * REAL(clock)();
}

clock_t times(struct tms *used)
{
    clock_t passed = REAL(times)(used);
    if (used)
        used->tms_utime *= factor, used->tms_stime *= factor;
    return factor * passed;
}

static void scale(struct timeval *span)
{
    long long microseconds = factor * (span->tv_sec * 1000000LL + span->tv_usec);
    *span = (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

int getrusage(__rusage_who_t who, struct rusage *used)
{
    int failed = REAL(getrusage)(who, used);
    if (!failed)
        scale(&used->ru_utime), scale(&used->ru_stime), used->ru_maxrss *= factor;
    return failed;
}
