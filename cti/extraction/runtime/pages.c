/* Finds the memory that a call touches. All of it is protected at the start, and the first fault in
 * each chunk saves that chunk as it still is. Files are sparse, with a stretch for each range. */
#define _GNU_SOURCE
#include "runtime.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { MAX_RANGES = 1 << 20 };
enum state { UNTOUCHED, READ, WRITTEN };

static struct range {
    uintptr_t start, end;
    uint64_t offset; /* In the files, of the start's chunk. */
    int is_writable;
} *ranges;
static size_t count;
static unsigned char *states;
static uint64_t file_bytes, saved_bytes, allowed_bytes;
static int before, held, has_failed;
static struct sigaction earlier;

void write_at(int file, uintptr_t address, uint64_t bytes, uint64_t offset)
{
    while (bytes) {
        long done = syscall(SYS_pwrite64, file, address, bytes, offset);
        if (done <= 0) {
            has_failed = 1;
            return;
        }
        address += done, offset += done, bytes -= done;
    }
}

/* In order of address. Those that share a page become one. */
void add_range(uintptr_t start, uintptr_t end, int is_writable)
{
    uintptr_t page = (uintptr_t)getpagesize();
    start &= -page, end = (end + page - 1) & -page;
    if (!ranges)
        ranges = reserve(MAX_RANGES * sizeof *ranges);
    struct range *last = &ranges[count - 1];
    if (count && start <= last->end && is_writable == last->is_writable)
        last->end = end > last->end ? end : last->end;
    else if (count < MAX_RANGES)
        ranges[count++] = (struct range){start, end, 0, is_writable};
}

static uint64_t offset_of(const struct range *range, uintptr_t address)
{
    return range->offset + (address - (range->start & -(uintptr_t)CHUNK_BYTES));
}

/* The part of the address's chunk that lies in the range. */
static struct range chunk_at(const struct range *range, uintptr_t address)
{
    uintptr_t start = address & -(uintptr_t)CHUNK_BYTES, end = start + CHUNK_BYTES;
    start = start < range->start ? range->start : start;
    end = end > range->end ? range->end : end;
    return (struct range){start, end, offset_of(range, start), range->is_writable};
}

static int allow(const struct range *part, int may_write)
{
    int access = PROT_READ | (may_write && part->is_writable ? PROT_WRITE : 0);
    return mprotect((void *)part->start, part->end - part->start, access);
}

static void allow_all(void)
{
    for (struct range *range = ranges; range < ranges + count; range++)
        allow(range, 1);
}

static struct range *range_at(uintptr_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (address >= ranges[middle].end)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && ranges[low].start <= address ? &ranges[low] : NULL;
}

/* Where the processor does not tell, a fault that follows a read is taken for a write. */
static enum state state_after(enum state state, const ucontext_t *context)
{
#ifdef __x86_64__
    return state == WRITTEN || context->uc_mcontext.gregs[REG_ERR] & 2 ? WRITTEN : READ;
#else
    return state == UNTOUCHED ? READ : WRITTEN;
#endif
}

static void on_fault(int signal_number, siginfo_t *fault, void *context)
{
    struct range *range = range_at((uintptr_t)fault->si_addr);
    if (!range) {
        sigaction(signal_number, &earlier, NULL); /* The program's own fault comes again. */
        return;
    }
    int kept_errno = errno;
    struct range chunk = chunk_at(range, (uintptr_t)fault->si_addr);
    unsigned char *state = &states[chunk.offset / CHUNK_BYTES];
    lock(&held);
    if (!has_failed) {
        if (*state == UNTOUCHED) {
            has_failed = allow(&chunk, 0) != 0;
            write_at(before, chunk.start, chunk.end - chunk.start, chunk.offset);
            has_failed |= (saved_bytes += chunk.end - chunk.start) > allowed_bytes;
        }
        if ((*state = state_after(*state, context)) == WRITTEN)
            has_failed |= allow(&chunk, 1) != 0;
        if (has_failed)
            allow_all();
    }
    unlock(&held);
    errno = kept_errno;
}

void watch_ranges(int before_file, uint64_t max_bytes)
{
    before = before_file, allowed_bytes = max_bytes;
    file_bytes = saved_bytes = has_failed = 0;
    for (struct range *range = ranges; range < ranges + count; range++) {
        range->offset = file_bytes;
        file_bytes = (offset_of(range, range->end) + CHUNK_BYTES - 1) & -(uint64_t)CHUNK_BYTES;
    }
    states = reserve(file_bytes / CHUNK_BYTES);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGSEGV, &action, &earlier);
    for (struct range *range = ranges; range < ranges + count; range++)
        mprotect((void *)range->start, range->end - range->start, PROT_NONE);
}

uint64_t release_ranges(int after_file, int index_file)
{
    lock(&held);
    int was_complete = !has_failed;
    has_failed = 1; /* Faults that are still on their way need nothing more. */
    allow_all();
    unlock(&held);
    sigaction(SIGSEGV, &earlier, NULL);
    for (struct range *range = ranges; was_complete && range < ranges + count; range++) {
        dprintf(index_file, "range %zu %zu %zu\n", (size_t)range->start, (size_t)range->end,
                (size_t)offset_of(range, range->start));
        for (uintptr_t at = range->start; at < range->end; at = chunk_at(range, at).end) {
            struct range chunk = chunk_at(range, at);
            enum state state = states[chunk.offset / CHUNK_BYTES];
            if (state == UNTOUCHED)
                continue;
            dprintf(index_file, "%s %zu %zu\n", state == READ ? "read" : "written",
                    (size_t)chunk.start, (size_t)chunk.end);
            write_at(after_file, chunk.start, chunk.end - chunk.start, chunk.offset);
        }
    }
    count = 0;
    return was_complete ? file_bytes + CHUNK_BYTES : 0;
}
