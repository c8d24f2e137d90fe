/* Stands in for the functions that launch OpenCL's kernels, to time and capture those. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "../../runtime/runtime.h"
#include "opencl.h"

/* Buffers have no addresses, and so are given some that lie far apart. */
enum { ADDRESS_SHIFT = 44 };

/* Where a buffer lies in the one that it is a part of, or in itself. */
struct span {
    void *buffer, *whole;
    size_t start, end;
};

static void *current_queue;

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
    struct known *known = known_kernel(kernel);
    if (!known->source) {
        void *program = NULL;
        REAL(clGetKernelInfo)(kernel, KERNEL_PROGRAM, sizeof program, &program, NULL);
        const char *name = text_of(REAL(clGetKernelInfo), kernel, KERNEL_NAME);
        known->source = text_of(REAL(clGetProgramInfo), program, PROGRAM_SOURCE);
        known->options = text_of(ask_of_build, program, PROGRAM_BUILD_OPTIONS);
        known->build = build_of(program);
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
    if (was_buffer(buffer))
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
    count = count < MAX_ARGUMENTS ? count : MAX_ARGUMENTS;
    struct span spans[MAX_ARGUMENTS] = {0};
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
    int is_wanted = begin_launch(known->kernel), can_wait = !has_open_user_events();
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
