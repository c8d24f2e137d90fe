/* Stands in for the functions that make and set up OpenCL's objects, to know what a launch is given. */
#define _GNU_SOURCE
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../../runtime/runtime.h"
#include "opencl.h"

enum { MAX_PROPERTIES = 32 };

struct program {
    void *handle;
    struct trace build;
};

static void *kernels, *buffers, *programs;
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

struct known *known_kernel(void *handle)
{
    return entry(&kernels, handle, sizeof(struct known));
}

struct trace build_of(void *program)
{
    return ((struct program *)entry(&programs, program, sizeof(struct program)))->build;
}

int was_buffer(void *handle)
{
    return entry(&buffers, handle, 0) != NULL;
}

int has_open_user_events(void)
{
    return open_user_events > 0;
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
    struct known *known = known_kernel(handle);
    free((char *)known->kernel.name), free(known->source), free(known->options);
    for (int i = 0; i < MAX_ARGUMENTS; i++)
        free(known->arguments[i].value);
    *known = (struct known){.handle = handle};
    for (int i = 0; like && i < MAX_ARGUMENTS; i++) {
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
    uint64_t list[MAX_PROPERTIES + 1] = {QUEUE_PROPERTIES, QUEUE_PROFILING}, *end = list + 2;
    for (; given && *given && end < list + MAX_PROPERTIES; given += 2)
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
    if (!status && place < MAX_ARGUMENTS) {
        struct argument *own = known_kernel(kernel)->arguments + place;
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
