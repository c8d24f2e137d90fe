/* Captures one call of each site: its parameters, and what it touches, before and after.
 * $CTI_CALLS lists the call for each. cti/extraction/memory/dump.py reads the files. */
#define _GNU_SOURCE
#include "probes.h"
#include "runtime.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_SEGMENTS = 256, MAX_FRAMES = 256 };
#ifdef __x86_64__
enum { FRAME_POINTER = 6 };
#else
enum { FRAME_POINTER = 29 };
#endif

extern int omp_get_max_threads(void) __attribute__((weak));

static long calls_left[sizeof cti_armed];
static int sites_left, busy, index_file, before_file, after_file, blocks_file;
static __thread long site_in_hand = -1;
static struct segment {
    uintptr_t start, end;
    int is_writable;
} segments[MAX_SEGMENTS];
static size_t segment_count;
static uintptr_t stack_start, stack_end;
static char *stack_copy;

__attribute__((constructor)) static void start_capturing(void)
{
    if (!has_task("capture"))
        return;
    char *next = getenv("CTI_CALLS");
    for (int site = 0; *next; site++) {
        calls_left[site] = strtol(next, &next, 10);
        sites_left += cti_armed[site] = calls_left[site] > 0;
    }
    track_heap();
}

/* A call that comes during another's capture is passed over for the next one. */
int cti_wants(int site)
{
    if (!sites_left || !cti_armed[site] || site_in_hand == site)
        return 0;
    if (__atomic_sub_fetch(&calls_left[site], 1, __ATOMIC_RELAXED) > 0 ||
        __atomic_exchange_n(&busy, 1, __ATOMIC_ACQUIRE))
        return 0;
    cti_armed[site] = 0;
    if ((index_file = open_file("index", site)) < 0) /* Another process of the run has it. */
        return busy = 0;
    before_file = open_file("before", site);
    after_file = open_file("after", site);
    blocks_file = open_file("blocks", site);
    dprintf(index_file, "late %ld\n", -calls_left[site]);
    site_in_hand = site;
    return 1;
}

void cti_instance(const char *signature)
{
    dprintf(index_file, "instance %s\n", signature);
}

void cti_parameter(const volatile void *address, long bytes)
{
    dprintf(index_file, "parameter %zu %ld\n", (size_t)address, bytes);
}

static int note_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    char path[PATH_MAX];
    const char *root = getenv("CTI_ROOT");
    if (!find_module(module->dlpi_name, path) ||
        (*module->dlpi_name && strncmp(path, root, strlen(root))))
        return 0;
    dprintf(index_file, "module %zu %s\n", (size_t)module->dlpi_addr, path);
    for (const ElfW(Phdr) *s = module->dlpi_phdr; s < module->dlpi_phdr + module->dlpi_phnum; s++)
        if (s->p_type == PT_LOAD && !(s->p_flags & PF_X) && segment_count < MAX_SEGMENTS) {
            uintptr_t start = module->dlpi_addr + s->p_vaddr;
            uintptr_t end = start + s->p_memsz;
            segments[segment_count++] = (struct segment){start, end, (s->p_flags & PF_W) != 0};
            dprintf(index_file, "segment %zu %zu\n", (size_t)start, (size_t)end);
        }
    (void)size, (void)unused;
    return 0;
}

/* The unwinder's CFA is that of the frame below, which is this one's stack pointer. */
static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *count)
{
    dprintf(index_file, "frame %zu %zu %zu\n", (size_t)_Unwind_GetIP(frame),
            (size_t)_Unwind_GetCFA(frame), (size_t)_Unwind_GetGR(frame, FRAME_POINTER));
    return ++*(int *)count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static int by_start(const void *first, const void *second)
{
    const struct segment *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static void add_ranges(void)
{
    size_t count, next = 0;
    struct block *blocks = list_blocks(&count);
    qsort(segments, segment_count, sizeof *segments, by_start);
    for (size_t i = 0; i <= count; i++) {
        uintptr_t address = i < count ? blocks[i].address : UINTPTR_MAX;
        for (; next < segment_count && segments[next].start < address; next++)
            add_range(segments[next].start, segments[next].end, segments[next].is_writable);
        if (i < count)
            add_range(address, address + blocks[i].bytes, 1);
    }
    munmap(blocks, count * sizeof *blocks);
}

void cti_enter(void)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t bytes;
    int frames = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    stack_start = (uintptr_t)__builtin_frame_address(0) & -(uintptr_t)16;
    stack_end = (uintptr_t)lowest + bytes;
    bytes = stack_end - stack_start;
    stack_copy = memcpy(reserve(bytes), (void *)stack_start, bytes);

    dprintf(index_file, "threads %d\n", omp_get_max_threads ? omp_get_max_threads() : 1);
    _Unwind_Backtrace(note_frame, &frames);
    segment_count = 0;
    dl_iterate_phdr(note_module, NULL);
    add_ranges();
    begin_holding_blocks();
    watch_ranges(before_file, strtoull(getenv("CTI_MAX_BYTES"), NULL, 10));
}

static void save_stack_and_new_blocks(uint64_t offset)
{
    size_t count, bytes = stack_end - stack_start;
    write_at(before_file, (uintptr_t)stack_copy, bytes, offset);
    write_at(after_file, stack_start, bytes, offset);
    dprintf(index_file, "stack %zu %zu %zu\n", (size_t)stack_start, (size_t)stack_end,
            (size_t)offset);
    dprintf(index_file, "new %zu\n", (size_t)(offset += bytes));
    struct block *blocks = list_blocks(&count);
    for (struct block *block = blocks; block < blocks + count; block++)
        if (block->age == NEW) {
            write_at(after_file, block->address, block->bytes, offset);
            offset += (block->bytes + 7) & -(uint64_t)8;
        }
    write_at(blocks_file, (uintptr_t)blocks, count * sizeof *blocks, 0);
    munmap(blocks, count * sizeof *blocks);
    int is_whole = !ftruncate(before_file, offset + 8) && !ftruncate(after_file, offset + 8);
    dprintf(index_file, is_whole ? "done\n" : "failed\n");
}

void cti_leave(const volatile void *result, long bytes)
{
    uint64_t end = release_ranges(after_file, index_file);
    if (bytes)
        dprintf(index_file, "result %zu %ld\n", (size_t)result, bytes);
    if (end)
        save_stack_and_new_blocks(end);
    else if (!ftruncate(before_file, 0))
        dprintf(index_file, "failed\n");
    end_holding_blocks();
    munmap(stack_copy, stack_end - stack_start);
    close(index_file), close(before_file), close(after_file), close(blocks_file);
    if (!--sites_left) /* The rest of the run would tell nothing. */
        _exit(0);
    site_in_hand = -1;
    unlock(&busy);
}
