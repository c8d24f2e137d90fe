/* Loads a codelet's arguments from arguments.txt, and calls its wrapper. */
#define _DEFAULT_SOURCE
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Each array lies between margins of a known byte, and those between pages that fault. */
enum { MARGIN_BYTES = 1 << 16, STACK_BYTES = 120 << 20 };

struct cti_argument cti_arguments[CTI_MAX_ARGUMENTS];
int cti_count;
double cti_transfer_seconds;
static double reported_seconds;
static int has_image;

void cti_fail(const char *what)
{
    fprintf(stderr, "%s: %s\n", what, errno ? strerror(errno) : "not as expected");
    exit(2);
}

int cti_open(const char *folder, const char *name, int flags)
{
    char path[8192];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    int file = open(path, flags, 0644);
    if (file < 0)
        cti_fail(path);
    return file;
}

void cti_read(int file, void *target, size_t bytes, size_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t got = pread(file, (char *)target + done, bytes - done, offset + done);
        if (got <= 0)
            cti_fail("reading a data file");
        done += got;
    }
}

/* Each array has its own, or a copy that runs too far would leave no trace. */
static unsigned char margin(ptrdiff_t index)
{
    return (unsigned char)(0xA5 + index);
}

static unsigned char *allocate(size_t bytes, int index)
{
    /* Arrays start on different cache lines of their pages, or they would share cache sets. */
    size_t lead = MARGIN_BYTES + index % 12 * 320;
    size_t inner = (lead + bytes + 2 * MARGIN_BYTES - 1) / MARGIN_BYTES * MARGIN_BYTES;
    unsigned char *block =
        mmap(NULL, inner + 2 * MARGIN_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (block == MAP_FAILED || mprotect(block + MARGIN_BYTES, inner, PROT_READ | PROT_WRITE))
        cti_fail("allocating an array");
    unsigned char *array = block + MARGIN_BYTES + lead;
    memset(array - MARGIN_BYTES, margin(index), MARGIN_BYTES);
    memset(array + bytes, margin(index), MARGIN_BYTES);
    return array;
}

static void set_scalar(struct cti_argument *scalar)
{
    void *target = scalar->memory;
    size_t bytes = scalar->item_bytes;
    if (scalar->type[0] == 'f' || scalar->type[0] == 'c') {
        double value = strtod(scalar->data, NULL);
        memset(target, 0, bytes);
        if (bytes == (scalar->type[0] == 'c' ? 8u : 4u))
            *(float *)target = (float)value;
        else
            *(double *)target = value;
        return;
    }
    uint64_t value = strtoull(scalar->data, NULL, 10); /* A negative one wraps to the right bits. */
    switch (bytes) {
    case 1: *(uint8_t *)target = (uint8_t)value; break;
    case 2: *(uint16_t *)target = (uint16_t)value; break;
    case 4: *(uint32_t *)target = (uint32_t)value; break;
    default: *(uint64_t *)target = value;
    }
}

static void add_argument(const char *folder, const char *line)
{
    struct cti_argument *a = &cti_arguments[cti_count];
    char shape[256];
    if (cti_count == CTI_MAX_ARGUMENTS ||
        sscanf(line, "%255s %15s %15s %255s %255s %255s %lf %lf", a->name, a->type, a->role, shape,
               a->data, a->expected, &a->rtol, &a->atol) < 6)
        cti_fail(line);
    size_t bits = strtoul(a->type + strcspn(a->type, "123456789"), NULL, 10);
    a->bytes = a->item_bytes = bits ? bits / 8 : 1;
    for (char *extent = strtok(shape, "x-"); extent; extent = strtok(NULL, "x"))
        a->bytes *= a->shape[a->rank++] = strtoull(extent, NULL, 10);
    a->restored = strcmp(a->role, "in") != 0;
    a->memory = a->rank ? allocate(a->bytes, cti_count) : malloc(a->bytes);
    if (a->rank) {
        a->file = cti_open(folder, a->data, O_RDONLY);
        if (!a->restored && !has_image)
            cti_read(a->file, a->memory, a->bytes, 0);
    }
    cti_count++;
}

static void set_limits(void)
{
    struct rlimit none = {0, 0}, stack;
    setrlimit(RLIMIT_CORE, &none);
    /* Numerical code keeps large arrays on the stack, and its users run `ulimit -s`. */
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < STACK_BYTES) {
        stack.rlim_cur = stack.rlim_max < STACK_BYTES ? stack.rlim_max : STACK_BYTES;
        setrlimit(RLIMIT_STACK, &stack);
    }
}

/* A kernel may take on the person's locale, and with it a decimal comma. */
static void use_decimal_points(void)
{
    setlocale(LC_NUMERIC, "C");
}

void cti_load(const char *folder)
{
    use_decimal_points();
    set_limits();
    has_image = cti_load_image(folder);
    FILE *table = fdopen(cti_open(folder, "arguments.txt", O_RDONLY), "r");
    for (char line[2048]; fgets(line, sizeof line, table);)
        if (line[0] != '#')
            add_argument(folder, line);
    fclose(table);
}

void cti_restore(void)
{
    for (struct cti_argument *a = cti_arguments; a < cti_arguments + cti_count; a++) {
        if (!a->rank)
            set_scalar(a);
        else if (a->restored && !has_image)
            cti_read(a->file, a->memory, a->bytes, 0);
        if (has_image)
            cti_spread(a);
    }
}

double cti_timed_call(void)
{
    void *argument[CTI_MAX_ARGUMENTS];
    for (int i = 0; i < cti_count; i++)
        argument[i] = cti_arguments[i].memory;
    if (has_image)
        cti_image_parameters(argument);
    struct timespec start, end;
    reported_seconds = cti_transfer_seconds = -1;
    clock_gettime(CLOCK_MONOTONIC, &start);
    cti_call(argument);
    clock_gettime(CLOCK_MONOTONIC, &end);
    use_decimal_points();
    if (reported_seconds >= 0)
        return reported_seconds;
    double seconds =
        (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    return cti_transfer_seconds > 0 ? seconds - cti_transfer_seconds : seconds;
}

void cti_report_transfers(double seconds)
{
    cti_transfer_seconds = (cti_transfer_seconds > 0 ? cti_transfer_seconds : 0) + seconds;
}

void cti_report_seconds(double seconds)
{
    reported_seconds = seconds;
}

size_t cti_bytes_from(const void *memory)
{
    const unsigned char *at = memory;
    for (struct cti_argument *a = cti_arguments; a < cti_arguments + cti_count; a++)
        if (a->memory <= at && at < a->memory + a->bytes)
            return a->memory + a->bytes - at;
    return has_image ? cti_image_bytes_from(memory) : 0;
}

long long cti_extent(int index, int dimension)
{
    return (long long)cti_arguments[index].shape[dimension];
}

static void *point_at_rows(const struct cti_argument *a, int dimension, unsigned char *first,
                           size_t bytes)
{
    if (dimension == a->rank - 1)
        return first;
    size_t count = a->shape[dimension], row_bytes = bytes / count;
    void **rows = malloc(count * sizeof *rows);
    if (!rows)
        cti_fail("allocating row pointers");
    for (size_t i = 0; i < count; i++)
        rows[i] = point_at_rows(a, dimension + 1, first + i * row_bytes, row_bytes);
    return rows;
}

void *cti_rows(int index)
{
    struct cti_argument *a = &cti_arguments[index];
    if (!a->rows)
        a->rows = point_at_rows(a, 0, a->memory, a->bytes);
    return a->rows;
}

int cti_is_output(const struct cti_argument *array)
{
    return strstr(array->role, "out") != NULL;
}

int cti_was_overrun(const struct cti_argument *array)
{
    unsigned char difference = 0, known = margin(array - cti_arguments);
    for (ptrdiff_t i = 0; array->rank && i < MARGIN_BYTES; i++)
        difference |= (array->memory[-1 - i] ^ known) | (array->memory[array->bytes + i] ^ known);
    return difference != 0;
}

int cti_was_modified(const struct cti_argument *array)
{
    static unsigned char original[1 << 16];
    for (size_t done = 0; done < array->bytes; done += sizeof original) {
        size_t left = array->bytes - done, bytes = left < sizeof original ? left : sizeof original;
        cti_read(array->file, original, bytes, done);
        if (memcmp(original, array->memory + done, bytes))
            return 1;
    }
    return 0;
}
