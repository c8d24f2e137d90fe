/* What the watchers of OpenCL and CUDA share. records.py reads what they write. */
#ifndef CTI_LAUNCHES_H
#define CTI_LAUNCHES_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct kernel {
    uint64_t key; /* The same in every run. */
    const char *language, *name;
};

/* The calls that led somewhere, and the working folder there. */
enum { MAX_FRAMES = 16 };
struct trace {
    void *frames[MAX_FRAMES];
    int count;
    char folder[PATH_MAX];
};
void take_trace(struct trace *trace);

/* The runtime's own function of that name, with the type of the stand-in or declaration here. */
#define REAL(name) \
    ({ static void *found; (__typeof__(name) *)(found ? found : (found = real(#name))); })
void *real(const char *name);
uint64_t hashed(uint64_t earlier, const char *text);

/* Launches go one at a time. False, and no `leave` is due, if this one is not to be watched. */
int enter(void);
void leave(void);

/* Counts a launch. If it is one to capture, its record is open until `end_launch`. */
int begin_launch(struct kernel kernel);
void end_launch(struct kernel kernel, double seconds);
void refuse_launch(struct kernel kernel, const char *obstacle);

__attribute__((format(printf, 1, 2))) void note(const char *format, ...);
void note_sizes(const char *word, const size_t *sizes, unsigned count);
void note_bytes(const char *word, const void *bytes, size_t count);
void note_trace(const char *word, const struct trace *trace);

/* Saves memory now, and again in `end_launch`. `fetch` gives 0 on success. */
typedef int fetcher(void *handle, size_t offset, size_t bytes, void *target);
void keep_memory(uint64_t address, size_t bytes, fetcher *fetch, void *handle);

#pragma GCC visibility pop

#endif
