/* Stands in for malloc, to know the extent of every live block while a capture is due. */
#define _GNU_SOURCE
#include "runtime.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { UNWRITTEN = 0xA5 }; /* What a new block still holds of this, the call never wrote. */

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), __libc_free(void *);

static struct block *table; /* Open addressing, at most half full. */
static size_t slots, used;
static int is_tracking, is_holding, held;

static size_t home(uint64_t address)
{
    return (size_t)((address >> 4) * 0x9E3779B97F4A7C15u >> 24) & (slots - 1);
}

static struct block *find(uint64_t address)
{
    size_t slot = home(address);
    while (table[slot].address && table[slot].address != address)
        slot = (slot + 1) & (slots - 1);
    return &table[slot];
}

static void grow(void)
{
    struct block *old = table;
    size_t old_slots = slots;
    table = reserve((slots = slots ? 2 * slots : 4096) * sizeof *table);
    for (size_t i = 0; i < old_slots; i++)
        if (old[i].address)
            *find(old[i].address) = old[i];
    if (old)
        munmap(old, old_slots * sizeof *old);
}

/* Later entries move up, so that no search ends early at the gap. */
static void forget(struct block *block)
{
    size_t gap = (size_t)(block - table), mask = slots - 1;
    for (size_t next = (gap + 1) & mask; table[next].address; next = (next + 1) & mask)
        if (((next - home(table[next].address)) & mask) >= ((next - gap) & mask)) {
            table[gap] = table[next];
            gap = next;
        }
    table[gap].address = 0;
    used--;
}

static void *noted(void *memory, size_t bytes, int is_cleared)
{
    if (!is_tracking || !memory)
        return memory;
    if (is_holding && !is_cleared)
        memset(memory, UNWRITTEN, bytes);
    lock(&held);
    if (2 * ++used > slots)
        grow();
    *find((uintptr_t)memory) = (struct block){(uintptr_t)memory, bytes, is_holding ? NEW : OLD};
    unlock(&held);
    return memory;
}

void free(void *memory)
{
    int is_kept = 0;
    if (is_tracking && memory) {
        lock(&held);
        struct block *block = find((uintptr_t)memory);
        if ((is_kept = block->address && is_holding && block->age == OLD))
            block->age = FREED;
        else if (block->address)
            forget(block);
        unlock(&held);
    }
    if (!is_kept)
        __libc_free(memory);
}

void *malloc(size_t bytes)
{
    return noted(__libc_malloc(bytes), bytes, 0);
}

void *calloc(size_t count, size_t bytes)
{
    return noted(__libc_calloc(count, bytes), count * bytes, 1);
}

void *memalign(size_t alignment, size_t bytes)
{
    return noted(__libc_memalign(alignment, bytes), bytes, 0);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}

void *valloc(size_t bytes)
{
    return memalign(4096, bytes);
}

int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    return (*memory = memalign(alignment, bytes)) ? 0 : ENOMEM;
}

void *realloc(void *old, size_t bytes)
{
    struct block was = {0};
    if (is_tracking && old) {
        lock(&held);
        struct block *block = find((uintptr_t)old);
        if ((was = *block).address && !is_holding)
            forget(block);
        unlock(&held);
    }
    if (!was.address || !is_holding)
        return noted(__libc_realloc(old, bytes), bytes, old != NULL);
    void *moved = malloc(bytes);
    if (moved) {
        memcpy(moved, old, bytes < was.bytes ? bytes : was.bytes);
        free(old);
    }
    return moved;
}

static void stop_tracking(void)
{
    is_tracking = is_holding = 0;
}

void track_heap(void)
{
    grow();
    is_tracking = 1;
    pthread_atfork(NULL, NULL, stop_tracking);
}

static int by_address(const void *first, const void *second)
{
    const struct block *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

struct block *list_blocks(size_t *count)
{
    lock(&held);
    struct block *blocks = reserve(used * sizeof *blocks), *end = blocks;
    for (size_t i = 0; i < slots; i++)
        if (table[i].address)
            *end++ = table[i];
    unlock(&held);
    qsort(blocks, *count = (size_t)(end - blocks), sizeof *blocks, by_address);
    return blocks;
}

void begin_holding_blocks(void)
{
    is_holding = 1;
}

void end_holding_blocks(void)
{
    lock(&held);
    is_holding = 0;
    for (size_t i = 0; i < slots; i++) {
        while (table[i].address && table[i].age == FREED) {
            __libc_free((void *)(uintptr_t)table[i].address);
            forget(&table[i]);
        }
        table[i].age = OLD;
    }
    unlock(&held);
}
