#define _GNU_SOURCE
#include "runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int has_task(const char *task)
{
    static const char *ranks[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    const char *given = getenv("CTI_TASK"), *wanted = getenv("CTI_RANK");
    if (!given || strcmp(given, task))
        return 0;
    for (size_t i = 0; i < sizeof ranks / sizeof *ranks; i++)
        if (getenv(ranks[i]))
            return atoi(getenv(ranks[i])) == (wanted ? atoi(wanted) : 0);
    return 1;
}

int open_file(const char *name, int number)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.%s", getenv("CTI_FOLDER"), number, name);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Not from malloc, whose memory may be under watch. */
void *reserve(size_t bytes)
{
    int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE, kind, -1, 0);
    if (memory == MAP_FAILED) {
        perror("CTI's library");
        _exit(1);
    }
    return memory;
}

int find_module(const char *name, char *path)
{
    return realpath(*name ? name : "/proc/self/exe", path) != NULL;
}

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void lock(int *held)
{
    while (__atomic_exchange_n(held, 1, __ATOMIC_ACQUIRE))
        sched_yield();
}

void unlock(int *held)
{
    __atomic_store_n(held, 0, __ATOMIC_RELEASE);
}
