/* Sharing a loop among THREADS threads, which last for one call.

   OpenMP's would spin between calls, against those of the solver's BLAS; would all have to reach a
   barrier, which takes milliseconds on a busy machine; and would hang a process that forks. Here
   the caller works too, and waits only for pieces that another thread has begun. */

typedef void part(void **argument, position first, position end);

#if THREADS == 1
INLINE void in_parallel(part *run, void **argument, position count, position piece)
{
    run(argument, 0, count);
}
#else
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define SPINS 400000

/* A thread may start after the call has returned, so the last one to let go frees this. */
struct job {
    part *run;
    void **argument;
    position count, piece;
    _Atomic position next, done;
    _Atomic int started, holders;
};

static void *help(void *job);

static void let_go(struct job *job)
{
    if (--job->holders == 0)
        free(job);
}

/* Each thread starts two more. */
static void take_part(struct job *job)
{
    for (int n = 0; n < 2 && job->next + job->piece < job->count && job->started++ < THREADS; n++) {
        pthread_t thread;
        job->holders++;
        if (pthread_create(&thread, NULL, help, job) == 0)
            pthread_detach(thread);
        else
            job->holders--;
    }
    for (position first; (first = (job->next += job->piece) - job->piece) < job->count;) {
        position end = least(first + job->piece, job->count);
        job->run(job->argument, first, end);
        job->done += end - first;
    }
}

static void *help(void *job)
{
    take_part(job);
    let_go(job);
    return NULL;
}

static void in_parallel(part *run, void **argument, position count, position piece)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        run(argument, 0, count);
        return;
    }
    *job = (struct job){run, argument, count, piece, .started = 1, .holders = 1};
    take_part(job);
    for (position spins = 0; job->done < count; spins++)
        if (spins > SPINS)
            usleep(20);
    let_go(job);
}
#endif
