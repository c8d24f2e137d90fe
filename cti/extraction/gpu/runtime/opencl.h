/* What the stand-ins for OpenCL's functions share. It declares what they need of OpenCL, so that
 * they build without its headers. */
#ifndef CTI_OPENCL_H
#define CTI_OPENCL_H

#include "launches.h"

enum {
    QUEUE_DEVICE = 0x1091, QUEUE_PROPERTIES = 0x1093, QUEUE_PROFILING = 1 << 1,
    MEM_TYPE = 0x1100, MEM_SIZE = 0x1102, MEM_PARENT = 0x1107, MEM_OFFSET = 0x1108,
    MEM_TYPE_BUFFER = 0x10F0, MEM_HOST_LIMITS = 1 << 7 | 1 << 9,
    PROGRAM_SOURCE = 0x1164, PROGRAM_BUILD_OPTIONS = 0x1182,
    KERNEL_NAME = 0x1190, KERNEL_ARGUMENTS = 0x1191, KERNEL_PROGRAM = 0x1194,
    COMMAND_START = 0x1282, COMMAND_END = 0x1283,
    MAX_ARGUMENTS = 250,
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
    struct argument arguments[MAX_ARGUMENTS];
};

/* opencl_objects.c */
#pragma GCC visibility push(hidden)
struct known *known_kernel(void *handle);
struct trace build_of(void *program);
int was_buffer(void *handle);
int has_open_user_events(void);
#pragma GCC visibility pop

#endif
