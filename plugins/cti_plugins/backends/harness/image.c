/* Lays a captured call's memory out again, as image.txt describes it (docs/reference/extracting.md). */
#define _GNU_SOURCE
#include "harness.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APPEND(list) (*(__typeof__(list.at))append((void **)&list.at, &list.count, sizeof *list.at))
#define LIST(type) struct { type *at; size_t count; }

enum { PAGE_BYTES = 1 << 16, BUFFER_BYTES = 1 << 18 };
enum side { THEN, NOW };

/* Addresses in the program, and here. `via` is where the call leaves a pointer into a new block. */
struct place { uint64_t start[2], bytes, via, offset; };
struct run { uint64_t address, bytes, stride, count; };
struct array { char name[256]; int has_pointers, is_spread; size_t first_run; };
typedef LIST(struct place) places;

/* Globals, functions and new blocks lie within the program's regions, but not within these. */
static places regions[2], apart[2], new_blocks;
static LIST(struct run) runs;
static LIST(struct array) arrays;
static LIST(uint64_t) parameters;
static int has_new_results;

static void *append(void **list, size_t *count, size_t item_bytes)
{
    if (!(*count & (*count - 1)) && !(*list = realloc(*list, (2 * *count + 1) * item_bytes)))
        cti_fail("reading image.txt");
    return memset((char *)*list + (*count)++ * item_bytes, 0, item_bytes);
}

static struct place *find(const places *list, uint64_t address, enum side side)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->at[middle].start[side] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    struct place *place = low ? &list->at[low - 1] : NULL;
    return place && address - place->start[side] <= place->bytes ? place : NULL;
}

/* What is no address of anything here stays as it is. */
static uint64_t translated(uint64_t address, enum side from)
{
    struct place *place = find(&apart[from], address, from);
    place = place ? place : find(&regions[from], address, from);
    if (!place || !place->start[NOW])
        return address;
    return address - place->start[from] + place->start[!from];
}

static int by_then(const void *a, const void *b)
{
    const struct place *p = a, *q = b;
    return (p->start[THEN] > q->start[THEN]) - (p->start[THEN] < q->start[THEN]);
}

static int by_now(const void *a, const void *b)
{
    const struct place *p = a, *q = b;
    return (p->start[NOW] > q->start[NOW]) - (p->start[NOW] < q->start[NOW]);
}

static void sort(places list[2])
{
    qsort(list[THEN].at, list[THEN].count, sizeof(struct place), by_then);
    for (list[NOW].count = 0; list[NOW].count < list[THEN].count;) {
        struct place place = list[THEN].at[list[NOW].count];
        APPEND(list[NOW]) = place;
    }
    qsort(list[NOW].at, list[NOW].count, sizeof(struct place), by_now);
}

/* At its old address if that is free, which also suits pointers that are hashed or disguised. */
static uint64_t map(uint64_t start, uint64_t bytes)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), lead = start % page;
    void *memory = mmap((void *)(start - lead), lead + bytes + 1, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        cti_fail("mapping the image");
    return (uintptr_t)memory + lead;
}

static void read_line(const char *line)
{
    unsigned long long a, b, c, d;
    char name[1024], file[256], function[256] = "";
    if (sscanf(line, " run %lli %llu %llu %llu", &a, &b, &c, &d) == 4 && arrays.count) {
        APPEND(runs) = (struct run){a, b, c, d};
    } else if (sscanf(line, "array %255s %255s", name, function) >= 1) {
        struct array *array = &APPEND(arrays);
        strcpy(array->name, name);
        array->has_pointers = !strcmp(function, "pointers"), array->first_run = runs.count;
    } else if (sscanf(line, "region %lli %llu", &a, &b) == 2) {
        APPEND(regions[THEN]) = (struct place){{a, map(a, b)}, b, 0, 0};
    } else if (sscanf(line, "new %lli %llu %lli %llu", &a, &b, &c, &d) == 4) {
        APPEND(new_blocks) = (struct place){{a, 0}, b, c, d};
        APPEND(apart[THEN]) = (struct place){{a, 0}, b, 0, 0};
    } else if (sscanf(line, "symbol %lli %llu %llu %1023s %255s %255s", &a, &b, &c, name, file,
                      function) == 6) {
        void *found = cti_symbol(name, file, function, b);
        if (found) /* Otherwise nothing here names it, and its region holds it. */
            APPEND(apart[THEN]) = (struct place){{a, (uintptr_t)found}, c, 0, 0};
    } else if (sscanf(line, "parameter %lli", &a) == 1 && parameters.count < CTI_MAX_ARGUMENTS) {
        APPEND(parameters) = a;
    } else if (!strchr("#\r\n", *line)) {
        errno = 0, cti_fail(line);
    }
}

int cti_load_image(const char *folder)
{
    char line[8192];
    snprintf(line, sizeof line, "%s/image.txt", folder);
    FILE *text = fopen(line, "r");
    if (!text)
        return 0;
    while (fgets(line, sizeof line, text))
        read_line(line);
    fclose(text);
    APPEND(arrays).first_run = runs.count;
    sort(regions), sort(apart);
    return 1;
}

static struct array *array_of(const struct cti_argument *argument)
{
    for (struct array *array = arrays.at; array < arrays.at + arrays.count; array++)
        if (!strcmp(array->name, argument->name))
            return array;
    return NULL;
}

static void translate_all(unsigned char *memory, size_t bytes, enum side from)
{
    for (uint64_t word, at = 0; at + 8 <= bytes; at += 8) {
        memcpy(&word, memory + at, 8);
        word = translated(word, from);
        memcpy(memory + at, &word, 8);
    }
}

static int is_new(uint64_t address)
{
    struct place *place = find(&apart[THEN], address, THEN);
    return place && !place->start[NOW];
}

/* Each is listed after the one that holds the pointer to it. */
static void find_new_blocks(void)
{
    if (!has_new_results || !new_blocks.count)
        return;
    has_new_results = 0;
    for (struct place *block = new_blocks.at; block < new_blocks.at + new_blocks.count; block++) {
        uint64_t pointer = 0;
        if (!is_new(block->via))
            memcpy(&pointer, (void *)(uintptr_t)translated(block->via, THEN), sizeof pointer);
        if (pointer)
            find(&apart[THEN], block->start[THEN], THEN)->start[NOW] = pointer - block->offset;
    }
    sort(apart);
}

/* What the last call left for its caller to free. */
static void free_new_blocks(void)
{
    find_new_blocks();
    for (size_t i = 0; i < new_blocks.count; i++) {
        struct place *block = find(&apart[THEN], new_blocks.at[i].start[THEN], THEN);
        free((void *)(uintptr_t)block->start[NOW]);
        block->start[NOW] = 0;
    }
}

void cti_spread(struct cti_argument *argument)
{
    static unsigned char buffer[BUFFER_BYTES];
    struct array *array = array_of(argument);
    if (!array || (array->is_spread && !argument->restored))
        return;
    free_new_blocks();
    array->is_spread = 1;
    FILE *data = argument->rank ? fdopen(dup(argument->file), "rb")
                                : fmemopen(argument->memory, argument->bytes, "rb");
    setvbuf(data, (char *)buffer, _IOFBF, sizeof buffer);
    rewind(data);
    for (struct run *run = runs.at + array->first_run; run < runs.at + array[1].first_run; run++) {
        unsigned char *place = (unsigned char *)(uintptr_t)translated(run->address, THEN);
        if (is_new(run->address))
            fseek(data, (long)(run->bytes * run->count), SEEK_CUR);
        else
            for (uint64_t i = 0; i < run->count; i++, place += run->stride) {
                if (fread(place, 1, run->bytes, data) != run->bytes)
                    errno = 0, cti_fail("an argument's size in image.txt");
                if (array->has_pointers)
                    translate_all(place, run->bytes, THEN);
            }
    }
    fclose(data);
}

void cti_image_parameters(void **argument)
{
    for (size_t i = 0; i < parameters.count; i++)
        argument[i] = (void *)(uintptr_t)translated(parameters.at[i], THEN);
    has_new_results = 1;
}

void cti_collect(struct cti_argument *argument)
{
    static struct cti_argument *last;
    struct array *array = array_of(argument);
    if (!array || !argument->rank)
        return;
    find_new_blocks();
    if (last && last->bytes > 2 * PAGE_BYTES) /* Only one array at a time is held twice. */
        madvise((void *)((uintptr_t)last->memory / PAGE_BYTES * PAGE_BYTES + PAGE_BYTES),
                last->bytes / PAGE_BYTES * PAGE_BYTES - PAGE_BYTES, MADV_DONTNEED);
    last = argument;
    unsigned char *end = argument->memory;
    for (struct run *run = runs.at + array->first_run; run < runs.at + array[1].first_run; run++) {
        unsigned char *place = (unsigned char *)(uintptr_t)translated(run->address, THEN);
        int is_missing = is_new(run->address);
        for (uint64_t i = 0; i < run->count; i++, place += run->stride, end += run->bytes)
            is_missing ? memset(end, 0xFF, run->bytes) : memcpy(end, place, run->bytes);
    }
    if (array->has_pointers)
        translate_all(argument->memory, argument->bytes, NOW);
}

size_t cti_image_bytes_from(const void *memory)
{
    struct place *region = find(&regions[NOW], (uintptr_t)memory, NOW);
    return region ? region->start[NOW] + region->bytes - (uintptr_t)memory : 0;
}
