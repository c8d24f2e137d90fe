/* Times each call of each site. The file is mapped, so a program that is stopped loses nothing. */
#define _GNU_SOURCE
#include "probes.h"
#include "runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { KEPT_CALLS = 1 << 18 };
static const double SHORT_SECONDS = 2e-5, FRESH_SECONDS = 1e-4;

/* cti/extraction/timing.py reads these. */
struct site {
    uint64_t calls, is_in_parallel;
    double total_seconds;
    float seconds[KEPT_CALLS];
};

char cti_armed[4096];
extern int omp_in_parallel(void) __attribute__((weak));
extern int omp_get_max_threads(void) __attribute__((weak));

static struct site *sites;
static struct {
    pthread_t thread; /* The first to come. */
    double started, cpu_before;
} running[sizeof cti_armed];

static void disarm(void)
{
    memset(cti_armed, 0, sizeof cti_armed);
}

/* A system call, which short calls cannot afford: they share a reading while it is fresh. */
static double cpu_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

__attribute__((constructor)) static void start_timing(void)
{
    if (!has_task("time"))
        return;
    size_t count = strtoul(getenv("CTI_SITES"), NULL, 10), bytes = count * sizeof *sites;
    int file = open_file("times", getpid());
    if (file < 0 || ftruncate(file, (off_t)bytes))
        return;
    sites = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (sites != MAP_FAILED)
        memset(cti_armed, 1, count);
    pthread_atfork(NULL, NULL, disarm);
}

int cti_begin(int number)
{
    static __thread double cpu, read_at;
    pthread_t nobody = 0, self = pthread_self();
    if (!sites || !cti_armed[number])
        return 0;
    if (omp_in_parallel && omp_in_parallel()) {
        sites[number].is_in_parallel = 1;
        return cti_armed[number] = 0;
    }
    __atomic_compare_exchange_n(&running[number].thread, &nobody, self, 0, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    if (running[number].thread != self || running[number].started) /* Recursion counts once. */
        return 0;
    double moment = now();
    if (moment - read_at > FRESH_SECONDS) {
        cpu = cpu_seconds();
        moment = read_at = now();
    }
    running[number].cpu_before = cpu;
    running[number].started = moment;
    return number + 1;
}

void cti_end(int ticket)
{
    if (!ticket)
        return;
    double seconds = now() - running[ticket - 1].started;
    struct site *site = &sites[ticket - 1];
    /* A call that had to wait for a processor would pass for a long one. */
    if (seconds > FRESH_SECONDS && !(omp_get_max_threads && omp_get_max_threads() > 1)) {
        double at_most = cpu_seconds() - running[ticket - 1].cpu_before;
        if (at_most > 0 && at_most < seconds)
            seconds = at_most;
    }
    running[ticket - 1].started = 0;
    if (site->calls < KEPT_CALLS)
        site->seconds[site->calls] = (float)seconds;
    site->total_seconds += seconds;
    /* The clock would slow the callers down, and they are being timed too. */
    if (++site->calls >= KEPT_CALLS && site->total_seconds < SHORT_SECONDS * site->calls)
        cti_armed[ticket - 1] = 0;
}
