/* Stands in for the functions of CUDA's shared runtime that name and launch kernels. It declares
 * what it needs, to build without the toolkit. Whatever may fail is asked of the driver, which
 * leaves the program's cudaGetLastError alone. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "launches.h"

enum { COPY_ANYWHERE = 4, CLUSTER_DIMENSION = 4, COOPERATIVE = 2, ATTRIBUTES_BYTES = 1024 };
#define STREAM_PER_THREAD ((void *)2)

typedef struct {
    unsigned x, y, z;
} dim3;
struct attribute {
    int id, padding, value[16];
};
struct configuration {
    dim3 grid, block;
    size_t shared_bytes;
    void *stream;
    struct attribute *attributes;
    unsigned attribute_count;
};

int cudaEventCreate(void **), cudaEventRecord(void *, void *), cudaEventSynchronize(void *),
    cudaEventElapsedTime(float *, void *, void *), cudaEventDestroy(void *), cudaDeviceSynchronize(void),
    cudaStreamIsCapturing(void *, int *), cudaMemcpy(void *, const void *, size_t, int),
    cudaGetSymbolAddress(void **, const void *), cudaGetFuncBySymbol(void **, const void *),
    cudaFuncGetAttributes(void *, const void *);
int cuMemGetAddressRange_v2(uint64_t *, size_t *, uint64_t), cuFuncGetParamInfo(void *, size_t, size_t *, size_t *);

/* A kernel or a variable of the device, by the address that stands for it on the host. */
static struct symbol {
    const void *host, *handle;
    void **module;
    const char *name;
    size_t bytes;
    struct symbol *next;
} *functions, *variables;

struct watch {
    struct kernel kernel;
    const char *obstacle;
    void *stream, *start, *end;
};

static void add(struct symbol **list, struct symbol symbol)
{
    symbol.name = strdup(symbol.name);
    symbol.next = *list;
    *list = memcpy(malloc(sizeof symbol), &symbol, sizeof symbol);
}

static struct symbol *function_of(const void *given)
{
    struct symbol *function = functions;
    while (function && function->host != given && function->handle != given)
        function = function->next;
    return function;
}

void __cudaRegisterFunction(void **module, const char *host, char *device, const char *name, int limit,
                            void *thread, void *block, void *block_size, void *grid_size, int *warp)
{
    add(&functions, (struct symbol){.host = host, .module = module, .name = name});
    REAL(__cudaRegisterFunction)(module, host, device, name, limit, thread, block, block_size, grid_size, warp);
}

void __cudaRegisterVar(void **module, char *host, char *device, const char *name, int is_extern, size_t bytes,
                       int is_constant, int is_global)
{
    add(&variables, (struct symbol){.host = host, .module = module, .name = name, .bytes = bytes});
    REAL(__cudaRegisterVar)(module, host, device, name, is_extern, bytes, is_constant, is_global);
}

int __cudaGetKernel(void **handle, const void *host)
{
    int status = REAL(__cudaGetKernel)(handle, host);
    struct symbol *function = function_of(host);
    if (!status && function)
        function->handle = *handle;
    return status;
}

static int fetch(void *start, size_t offset, size_t bytes, void *target)
{
    return REAL(cudaMemcpy)(target, (char *)start + offset, bytes, COPY_ANYWHERE);
}

/* Any word may be a pointer, in a struct too. It may point just past the end. */
static void keep_targets(const char *bytes, size_t count)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= count; at += sizeof(uint64_t)) {
        uint64_t word, start;
        size_t size;
        memcpy(&word, bytes + at, sizeof word);
        if (word >> 32 && (!REAL(cuMemGetAddressRange_v2)(&start, &size, word) ||
                           !REAL(cuMemGetAddressRange_v2)(&start, &size, word - 1)))
            keep_memory(start, size, fetch, (void *)start);
    }
}

/* Those that the kernel names are listed in $CTI_VARIABLES. A mangled name holds the plain one. */
static int is_used(const char *name)
{
    char *names = strdup(getenv("CTI_VARIABLES")), *rest, *word = strtok_r(names, " ", &rest);
    while (word && (strncmp(name, "_Z", 2) ? strcmp(name, word) : !strstr(name, word)))
        word = strtok_r(NULL, " ", &rest);
    free(names);
    return word != NULL;
}

static void note_variables(void **module)
{
    void *address;
    for (struct symbol *one = variables; one; one = one->next) {
        if (one->module != module || !is_used(one->name) || REAL(cudaGetSymbolAddress)(&address, one->host))
            continue;
        note("variable %zu %s", (size_t)address, one->name);
        keep_memory((uintptr_t)address, one->bytes, fetch, address);
        char *content = one->bytes <= 1 << 16 ? malloc(one->bytes) : NULL;
        if (content && !fetch(address, 0, one->bytes, content))
            keep_targets(content, one->bytes);
        free(content);
    }
}

static void note_launch(const struct symbol *function, const struct configuration *launch, void **arguments)
{
    dim3 grid = launch->grid, block = launch->block;
    size_t group[] = {block.x, block.y, block.z}, offset, bytes;
    size_t total[] = {grid.x * group[0], grid.y * group[1], grid.z * group[2]};
    unsigned rank = total[2] > 1 ? 3 : total[1] > 1 ? 2 : 1;
    void *loaded;
    note_sizes("total", total, rank), note_sizes("group", group, rank);
    note("shared %zu", launch->shared_bytes);
    if (!REAL(cuFuncGetParamInfo) || REAL(cudaGetFuncBySymbol)(&loaded, function->host)) {
        note("obstacle driver");
        return;
    }
    REAL(cudaDeviceSynchronize)();
    note_variables(function->module);
    for (size_t i = 0; !REAL(cuFuncGetParamInfo)(loaded, i, &offset, &bytes); i++) {
        note_bytes("value", arguments[i], bytes);
        keep_targets(arguments[i], bytes);
    }
}

static int before(struct watch *watch, const void *given, struct configuration launch, void **arguments,
                  int is_per_thread, const char *obstacle)
{
    const struct symbol *function = function_of(given);
    if (!function || !enter())
        return 0;
    int is_in_graph = 0;
    _Alignas(16) char attributes[ATTRIBUTES_BYTES];
    *watch = (struct watch){{hashed(1, function->name), "cuda", function->name}, obstacle, launch.stream, 0, 0};
    if (is_per_thread && !launch.stream)
        watch->stream = STREAM_PER_THREAD;
    int is_wanted = begin_launch(watch->kernel);
    REAL(cudaStreamIsCapturing)(watch->stream, &is_in_graph);
    if (is_in_graph) {
        watch->obstacle = "graph";
        return 1;
    }
    REAL(cudaFuncGetAttributes)(attributes, function->host); /* Loads it, which must not be timed. */
    if (is_wanted)
        note_launch(function, &launch, arguments);
    REAL(cudaEventCreate)(&watch->start), REAL(cudaEventCreate)(&watch->end);
    REAL(cudaEventRecord)(watch->start, watch->stream);
    return 1;
}

static int after(struct watch *watch, int status)
{
    float milliseconds = 0;
    if (watch->start) {
        if (status || REAL(cudaEventRecord)(watch->end, watch->stream) || REAL(cudaEventSynchronize)(watch->end) ||
            REAL(cudaEventElapsedTime)(&milliseconds, watch->start, watch->end))
            watch->obstacle = "failed";
        REAL(cudaEventDestroy)(watch->start), REAL(cudaEventDestroy)(watch->end);
    }
    if (watch->obstacle)
        refuse_launch(watch->kernel, watch->obstacle);
    else
        end_launch(watch->kernel, 1e-3 * milliseconds);
    leave();
    return status;
}

static const char *obstacle_in(const struct configuration *launch)
{
    for (unsigned i = 0; i < launch->attribute_count; i++) {
        const struct attribute *one = &launch->attributes[i];
        if ((one->id == COOPERATIVE && one->value[0]) || one->id == CLUSTER_DIMENSION)
            return "cooperative";
    }
    return NULL;
}

#define LAUNCHER(name, is_per_thread, obstacle)                                                        \
    int name(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, void *stream) \
    {                                                                                                  \
        struct watch watch;                                                                            \
        struct configuration launch = {grid, block, shared, stream, NULL, 0};                          \
        int is_watched = before(&watch, kernel, launch, arguments, is_per_thread, obstacle);           \
        int status = REAL(name)(kernel, grid, block, arguments, shared, stream);                       \
        return is_watched ? after(&watch, status) : status;                                            \
    }

#define CONFIGURED_LAUNCHER(name, is_per_thread)                                                         \
    int name(const struct configuration *launch, const void *kernel, void **arguments)                   \
    {                                                                                                    \
        struct watch watch;                                                                              \
        int is_watched = before(&watch, kernel, *launch, arguments, is_per_thread, obstacle_in(launch)); \
        int status = REAL(name)(launch, kernel, arguments);                                              \
        return is_watched ? after(&watch, status) : status;                                              \
    }

/* `<<<...>>>` calls the first pair since CUDA 13, and the second before. */
LAUNCHER(__cudaLaunchKernel, 0, NULL)
LAUNCHER(__cudaLaunchKernel_ptsz, 1, NULL)
LAUNCHER(cudaLaunchKernel, 0, NULL)
LAUNCHER(cudaLaunchKernel_ptsz, 1, NULL)
LAUNCHER(cudaLaunchCooperativeKernel, 0, "cooperative")
LAUNCHER(cudaLaunchCooperativeKernel_ptsz, 1, "cooperative")
CONFIGURED_LAUNCHER(cudaLaunchKernelExC, 0)
CONFIGURED_LAUNCHER(cudaLaunchKernelExC_ptsz, 1)
