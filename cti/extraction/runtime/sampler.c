/* Writes the call stack of whichever thread is running, at each tick of the process's CPU clock.
 * A sample is 64-bit words: the nanoseconds since the start, the thread, a count, the addresses. */
#define _GNU_SOURCE
#include "runtime.h"

#include <errno.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { HEAD = 3, OWN_FRAMES = 2, MAX_FRAMES = 256, PERIOD_NANOSECONDS = 2000000 };

static int samples, modules;
static double started;
static pid_t process;

static void write_sample(uint64_t *sample, int count)
{
    sample[0] = (uint64_t)(1e9 * (now() - started));
    sample[1] = (uint64_t)syscall(SYS_gettid);
    sample[2] = (uint64_t)count;
    if (write(samples, sample, (HEAD + count) * sizeof *sample) < 0)
        signal(SIGPROF, SIG_IGN);
}

static void take_sample(int signal_number)
{
    void *frames[MAX_FRAMES];
    uint64_t sample[HEAD + MAX_FRAMES];
    int kept_errno = errno, count = backtrace(frames, MAX_FRAMES) - OWN_FRAMES;
    for (int i = 0; i < count; i++) /* A return address belongs to the line after the call. */
        sample[HEAD + i] = (uintptr_t)frames[OWN_FRAMES + i] - (i > 0);
    if (count > 0)
        write_sample(sample, count);
    errno = kept_errno;
    (void)signal_number;
}

static int write_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    char path[PATH_MAX];
    if (!find_module(module->dlpi_name, path))
        snprintf(path, sizeof path, "%s", module->dlpi_name);
    for (const ElfW(Phdr) *s = module->dlpi_phdr; s < module->dlpi_phdr + module->dlpi_phnum; s++)
        if (s->p_type == PT_LOAD && s->p_flags & PF_X)
            dprintf(modules, "%zu %zu %zu %s\n", (size_t)module->dlpi_addr, (size_t)s->p_vaddr,
                    (size_t)s->p_memsz, path);
    (void)size, (void)unused;
    return 0;
}

__attribute__((constructor)) static void start_sampling(void)
{
    if (!has_task("sample") || (samples = open_file("samples", getpid())) < 0)
        return;
    process = getpid();
    modules = open_file("modules", process);
    dl_iterate_phdr(write_module, NULL);
    void *frame;
    backtrace(&frame, 1); /* Its first call loads a library, which a signal handler must not. */

    struct sigaction action = {.sa_handler = take_sample, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    struct itimerspec period = {{0, PERIOD_NANOSECONDS}, {0, PERIOD_NANOSECONDS}};
    timer_t timer; /* Unlike setitimer's, it does not outlive an exec. */
    started = now();
    sigaction(SIGPROF, &action, NULL);
    if (!timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer))
        timer_settime(timer, 0, &period, NULL);
}

__attribute__((destructor)) static void stop_sampling(void)
{
    uint64_t last[HEAD];
    if (process != getpid())
        return;
    signal(SIGPROF, SIG_IGN);
    write_sample(last, 0);
    dl_iterate_phdr(write_module, NULL); /* Now with those that it loaded on the way. */
}
