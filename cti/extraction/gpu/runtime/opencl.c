/* Stands in for some of OpenCL's functions. It declares what it needs, to build without headers. */
#define _GNU_SOURCE
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../../runtime/runtime.h"
#include "launches.h"

enum {
    QUEUE_DEVICE = 0x1091, QUEUE_PROPERTIES = 0x1093, QUEUE_PROFILING = 1 << 1,
    MEM_TYPE = 0x1100, MEM_SIZE = 0x1102, MEM_PARENT = 0x1107, MEM_OFFSET = 0x1108,
    MEM_TYPE_BUFFER = 0x10F0, MEM_HOST_LIMITS = 1 << 7 | 1 << 9,
    PROGRAM_SOURCE = 0x1164, PROGRAM_BUILD_OPTIONS = 0x1182,
    KERNEL_NAME = 0x1190, KERNEL_ARGUMENTS = 0x1191, KERNEL_PROGRAM = 0x1194,
    COMMAND_START = 0x1282, COMMAND_END = 0x1283,
    MOST_PROPERTIES = 32, MOST_ARGUMENTS = 250,
    /* Buffers have no addresses, and so are given some that lie far apart. */
    ADDRESS_SHIFT = 44,
};

typedef int question(void *object, unsigned what, size_t room, void *answer, size_t *bytes);
question clGetKernelInfo, clGetProgramInfo, clGetMemObjectInfo, clGetCommandQueueInfo,
    clGetEventProfilingInfo;
int clGetProgramBuildInfo(void *, void *, unsigned, size_t, void *, size_t *);
int clEnqueueReadBuffer(void *, void *, unsigned, size_t, size_t, void *, unsigned, void *, void *);
int clWaitForEvents(unsigned, void *const *), clFinish(void *), clReleaseEvent(void *);

struct argument {
    enum { UNSET, VALUE, LOCAL, SHARED_VIRTUAL } kind;
    size_t bytes;
    void *value;
};
struct known {
    void *handle;
    struct kernel kernel;
    char *source, *options;
    struct trace build;
    struct argument arguments[MOST_ARGUMENTS];
};
struct program {
    void *handle;
    struct trace build;
};
/* Where a buffer lies in the one that it is a part of, or in itself. */
struct span {
    void *buffer, *whole;
    size_t start, end;
};

static void *kernels, *buffers, *programs, *current_queue;
static int trees, open_user_events;

static int by_handle(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(void *));
}

/* The entry of a tree, which begins with its handle. With a size, it is made if need be. */
static void *entry(void **tree, void *handle, size_t bytes)
{
    lock(&trees);
    void **found = tfind(&handle, tree, by_handle);
    if (!found && bytes)
        found = tsearch(memcpy(calloc(1, bytes), &handle, sizeof handle), tree, by_handle);
    void *held = found ? *found : NULL;
    unlock(&trees);
    return held;
}

static void *new_buffer(void *buffer)
{
    if (buffer)
        entry(&buffers, buffer, sizeof buffer);
    return buffer;
}

/* It may have the address of one that was released. */
static void *new_kernel(void *handle, const struct known *like)
{
    struct known *known = entry(&kernels, handle, sizeof *known);
    free((char *)known->kernel.name), free(known->source), free(known->options);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        free(known->arguments[i].value);
    *known = (struct known){.handle = handle};
    for (int i = 0; like && i < MOST_ARGUMENTS; i++) {
        struct argument *own = memcpy(&known->arguments[i], &like->arguments[i], sizeof *own);
        own->value = own->value ? memcpy(malloc(own->bytes), own->value, own->bytes) : NULL;
    }
    return handle;
}

void *clCreateBuffer(void *context, uint64_t flags, size_t bytes, void *host, int *status)
{
    return new_buffer(REAL(clCreateBuffer)(context, flags & ~MEM_HOST_LIMITS, bytes, host, status));
}

void *clCreateBufferWithProperties(void *context, void *list, uint64_t flags, size_t bytes, void *host, int *status)
{
    flags &= ~MEM_HOST_LIMITS;
    return new_buffer(REAL(clCreateBufferWithProperties)(context, list, flags, bytes, host, status));
}

void *clCreateSubBuffer(void *whole, uint64_t flags, unsigned kind, void *region, int *status)
{
    return new_buffer(REAL(clCreateSubBuffer)(whole, flags & ~MEM_HOST_LIMITS, kind, region, status));
}

int clBuildProgram(void *program, unsigned count, void *devices, const char *options, void *notify, void *data)
{
    struct program *known = entry(&programs, program, sizeof *known);
    take_trace(&known->build);
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

void *clCreateKernel(void *program, const char *name, int *status)
{
    return new_kernel(REAL(clCreateKernel)(program, name, status), NULL);
}

void *clCloneKernel(void *kernel, int *status)
{
    return new_kernel(REAL(clCloneKernel)(kernel, status), entry(&kernels, kernel, 0));
}

int clCreateKernelsInProgram(void *program, unsigned room, void **made, unsigned *count)
{
    unsigned own = 0;
    int status = REAL(clCreateKernelsInProgram)(program, room, made, count = count ? count : &own);
    for (unsigned i = 0; !status && made && i < *count; i++)
        new_kernel(made[i], NULL);
    return status;
}

void *clCreateCommandQueue(void *context, void *device, uint64_t properties, int *status)
{
    return REAL(clCreateCommandQueue)(context, device, properties | QUEUE_PROFILING, status);
}

void *clCreateCommandQueueWithProperties(void *context, void *device, const uint64_t *given, int *status)
{
    uint64_t list[MOST_PROPERTIES + 1] = {QUEUE_PROPERTIES, QUEUE_PROFILING}, *end = list + 2;
    for (; given && *given && end < list + MOST_PROPERTIES; given += 2)
        if (*given == QUEUE_PROPERTIES)
            list[1] |= given[1];
        else
            *end++ = given[0], *end++ = given[1];
    return REAL(clCreateCommandQueueWithProperties)(context, device, list, status);
}

void *clCreateUserEvent(void *context, int *status)
{
    __atomic_add_fetch(&open_user_events, 1, __ATOMIC_RELAXED);
    return REAL(clCreateUserEvent)(context, status);
}

int clSetUserEventStatus(void *event, int state)
{
    __atomic_sub_fetch(&open_user_events, 1, __ATOMIC_RELAXED);
    return REAL(clSetUserEventStatus)(event, state);
}

static int set(int status, void *kernel, unsigned place, struct argument given)
{
    if (!status && place < MOST_ARGUMENTS) {
        struct argument *own = ((struct known *)entry(&kernels, kernel, sizeof(struct known)))->arguments + place;
        given.value = given.value ? memcpy(malloc(given.bytes), given.value, given.bytes) : NULL;
        free(own->value);
        *own = given;
    }
    return status;
}

int clSetKernelArg(void *kernel, unsigned place, size_t bytes, void *value)
{
    struct argument given = {value ? VALUE : LOCAL, bytes, value};
    return set(REAL(clSetKernelArg)(kernel, place, bytes, value), kernel, place, given);
}

int clSetKernelArgSVMPointer(void *kernel, unsigned place, void *pointer)
{
    struct argument given = {.kind = SHARED_VIRTUAL};
    return set(REAL(clSetKernelArgSVMPointer)(kernel, place, pointer), kernel, place, given);
}

static char *text_of(question *ask, void *object, unsigned what)
{
    size_t bytes = 0;
    ask(object, what, 0, NULL, &bytes);
    char *text = calloc(bytes + 1, 1);
    ask(object, what, bytes, text, NULL);
    return text;
}

static int ask_of_build(void *program, unsigned what, size_t room, void *answer, size_t *bytes)
{
    void *device = NULL;
    REAL(clGetCommandQueueInfo)(current_queue, QUEUE_DEVICE, sizeof device, &device, NULL);
    return REAL(clGetProgramBuildInfo)(program, device, what, room, answer, bytes);
}

static struct known *identified(void *kernel)
{
    struct known *known = entry(&kernels, kernel, sizeof *known);
    if (!known->source) {
        void *program = NULL;
        REAL(clGetKernelInfo)(kernel, KERNEL_PROGRAM, sizeof program, &program, NULL);
        const char *name = text_of(REAL(clGetKernelInfo), kernel, KERNEL_NAME);
        known->source = text_of(REAL(clGetProgramInfo), program, PROGRAM_SOURCE);
        known->options = text_of(ask_of_build, program, PROGRAM_BUILD_OPTIONS);
        known->build = ((struct program *)entry(&programs, program, sizeof(struct program)))->build;
        uint64_t key = hashed(hashed(hashed(1, name), known->source), known->options);
        known->kernel = (struct kernel){key, "opencl", name};
    }
    return known;
}

static int fetch(void *buffer, size_t offset, size_t bytes, void *target)
{
    return REAL(clEnqueueReadBuffer)(current_queue, buffer, 1, offset, bytes, target, 0, NULL, NULL);
}

/* All zeros for anything but a buffer. An image may have the address of one that was released. */
static struct span span_of(void *buffer)
{
    struct span span = {.buffer = buffer};
    unsigned type = 0;
    if (entry(&buffers, buffer, 0))
        REAL(clGetMemObjectInfo)(buffer, MEM_TYPE, sizeof type, &type, NULL);
    if (type != MEM_TYPE_BUFFER)
        return (struct span){0};
    REAL(clGetMemObjectInfo)(buffer, MEM_PARENT, sizeof span.whole, &span.whole, NULL);
    REAL(clGetMemObjectInfo)(buffer, MEM_OFFSET, sizeof span.start, &span.start, NULL);
    REAL(clGetMemObjectInfo)(buffer, MEM_SIZE, sizeof span.end, &span.end, NULL);
    span.whole = span.whole ? span.whole : buffer;
    span.end += span.start;
    return span;
}

/* A sub-buffer is saved alone, unless it overlaps another of the launch's buffers. */
static void *saved_for(struct span own, const struct span *all, unsigned count)
{
    for (const struct span *other = all; other < all + count; other++)
        if (other->buffer != own.buffer && other->whole == own.whole && other->start < own.end &&
            own.start < other->end)
            return own.whole;
    return own.buffer;
}

static void note_buffer(struct span own, const struct span *all, unsigned count)
{
    void *saved = saved_for(own, all, count);
    uint64_t first = 0;
    while (saved_for(all[first], all, count) != saved)
        first++;
    uint64_t address = (first + 1) << ADDRESS_SHIFT;
    struct span kept = span_of(saved);
    keep_memory(address, kept.end - kept.start, fetch, saved);
    note("buffer %zu", (size_t)address + own.start - kept.start);
}

static void note_arguments(const struct known *known)
{
    unsigned count = 0;
    REAL(clGetKernelInfo)(known->handle, KERNEL_ARGUMENTS, sizeof count, &count, NULL);
    count = count < MOST_ARGUMENTS ? count : MOST_ARGUMENTS;
    struct span spans[MOST_ARGUMENTS] = {0};
    for (unsigned i = 0; i < count; i++)
        if (known->arguments[i].kind == VALUE && known->arguments[i].bytes == sizeof(void *))
            spans[i] = span_of(*(void **)known->arguments[i].value);
    for (unsigned i = 0; i < count; i++) {
        const struct argument *argument = &known->arguments[i];
        if (spans[i].buffer)
            note_buffer(spans[i], spans, count);
        else if (argument->kind == VALUE)
            note_bytes("value", argument->value, argument->bytes);
        else if (argument->kind == LOCAL)
            note("local %zu", argument->bytes);
        else
            note("obstacle %s", argument->kind == UNSET ? "unset" : "virtual");
    }
}

/* Some drivers' events have no times. */
static double seconds_of(void *event, double waited)
{
    uint64_t start = 0, end = 0;
    REAL(clGetEventProfilingInfo)(event, COMMAND_START, sizeof start, &start, NULL);
    REAL(clGetEventProfilingInfo)(event, COMMAND_END, sizeof end, &end, NULL);
    return end > start ? 1e-9 * (double)(end - start) : waited;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, unsigned rank, const size_t *offset, const size_t *total,
                           const size_t *group, unsigned waits, void *const *awaited, void **event)
{
    __auto_type launch = REAL(clEnqueueNDRangeKernel);
    if (!queue || !kernel || !total || rank > 3 || !enter())
        return launch(queue, kernel, rank, offset, total, group, waits, awaited, event);
    current_queue = queue;
    struct known *known = identified(kernel);
    int is_wanted = begin_launch(known->kernel), can_wait = open_user_events <= 0;
    if (is_wanted && can_wait) {
        if (waits)
            REAL(clWaitForEvents)(waits, awaited);
        REAL(clFinish)(queue);
        note_bytes("source", known->source, strlen(known->source));
        note_bytes("options", known->options, strlen(known->options));
        note_trace("builder", &known->build);
        note_sizes("total", total, rank), note_sizes("group", group, rank), note_sizes("offset", offset, rank);
        note_arguments(known);
    }
    void *own = NULL, **done = event ? event : &own;
    double started = now();
    int status = launch(queue, kernel, rank, offset, total, group, waits, awaited, done);
    if (!status && !can_wait)
        refuse_launch(known->kernel, "waiting");
    else if (status || REAL(clWaitForEvents)(1, done))
        refuse_launch(known->kernel, "failed");
    else
        end_launch(known->kernel, seconds_of(*done, now() - started));
    if (own)
        REAL(clReleaseEvent)(own);
    leave();
    return status;
}

int clEnqueueTask(void *queue, void *kernel, unsigned waits, void *const *awaited, void **event)
{
    const size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, waits, awaited, event);
}
