/* With the task "launches", each gets a line in PID.launches. With "kernels", those that
 * $CTI_WANTED lists as " KEY:NUMBER " get KEY.record and their memory, and then the program ends. */
#define _GNU_SOURCE
#include "launches.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../runtime/runtime.h"

enum { MAX_MEMORIES = 1024, PIECE_BYTES = 16 << 20 };

struct tally {
    uint64_t key, launches;
};
struct memory {
    uint64_t address;
    size_t bytes;
    fetcher *fetch;
    void *handle;
};

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static __thread int is_inside;
static FILE *record;
static struct tally *current;
static struct memory memories[MAX_MEMORIES];
static size_t memory_count, kept_bytes;

void *real(const char *name)
{
    /* A plugin's libraries are not among the next ones. */
    static const char *libraries[] = {"libOpenCL.so.1", "libcudart.so.13", "libcudart.so.12", "libcuda.so.1"};
    void *found = dlsym(RTLD_NEXT, name), *library;
    for (size_t i = 0; !found && i < sizeof libraries / sizeof *libraries; i++)
        if ((library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD)))
            found = dlsym(library, name);
    return found;
}

uint64_t hashed(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}

int enter(void)
{
    if (is_inside || !(has_task("launches") || has_task("kernels")))
        return 0;
    pthread_mutex_lock(&turn);
    return is_inside = 1;
}

void leave(void)
{
    is_inside = 0;
    pthread_mutex_unlock(&turn);
}

void note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vfprintf(record, format, values);
    va_end(values);
    fputc('\n', record);
}

void note_sizes(const char *word, const size_t *sizes, unsigned count)
{
    fputs(word, record);
    for (unsigned i = 0; sizes && i < count; i++)
        fprintf(record, " %zu", sizes[i]);
    fputc('\n', record);
}

void note_bytes(const char *word, const void *bytes, size_t count)
{
    fprintf(record, "%s ", word);
    for (size_t i = 0; i < count; i++)
        fprintf(record, "%02x", ((const unsigned char *)bytes)[i]);
    fputc('\n', record);
}

static FILE *created(const char *suffix)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%" PRIx64 ".%s", getenv("CTI_FOLDER"), current->key, suffix);
    return fopen(path, "wxe");
}

static void save(const struct memory *memory, const char *moment)
{
    char suffix[64], *piece = malloc(PIECE_BYTES);
    snprintf(suffix, sizeof suffix, "%" PRIu64 ".%s", memory->address, moment);
    FILE *file = created(suffix);
    int failed = !file || !piece;
    for (size_t done = 0; !failed && done < memory->bytes; done += PIECE_BYTES) {
        size_t bytes = memory->bytes - done < PIECE_BYTES ? memory->bytes - done : PIECE_BYTES;
        failed = memory->fetch(memory->handle, done, bytes, piece) || !fwrite(piece, bytes, 1, file);
    }
    if ((file && fclose(file)) || failed)
        note("obstacle unsaved");
    free(piece);
}

void keep_memory(uint64_t address, size_t bytes, fetcher *fetch, void *handle)
{
    for (size_t i = 0; i < memory_count; i++)
        if (memories[i].address == address)
            return;
    kept_bytes += bytes;
    if (memory_count == MAX_MEMORIES || kept_bytes > strtoull(getenv("CTI_MAX_BYTES"), NULL, 10)) {
        note("obstacle large");
        return;
    }
    memories[memory_count] = (struct memory){address, bytes, fetch, handle};
    note("memory %" PRIu64, address);
    save(&memories[memory_count++], "before");
}

void note_trace(const char *word, const struct trace *trace)
{
    char path[PATH_MAX];
    struct link_map *module;
    Dl_info unused;
    for (int i = 0; i < trace->count; i++)
        if (dladdr1(trace->frames[i], &unused, (void **)&module, RTLD_DL_LINKMAP) &&
            find_module(module->l_name, path))
            note("%s %zu %s", word, (size_t)trace->frames[i] - module->l_addr - 1, path);
    if (*trace->folder)
        note("folder %s", trace->folder);
}

void take_trace(struct trace *trace)
{
    trace->count = backtrace(trace->frames, MAX_FRAMES);
    if (!getcwd(trace->folder, sizeof trace->folder))
        *trace->folder = 0;
}

static int by_key(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(uint64_t));
}

int begin_launch(struct kernel kernel)
{
    static void *tallies;
    struct tally **found = tfind(&kernel.key, &tallies, by_key);
    if (!found) {
        struct tally *first = calloc(1, sizeof *first);
        first->key = kernel.key;
        found = tsearch(first, &tallies, by_key);
    }
    char word[64];
    current = *found;
    snprintf(word, sizeof word, " %" PRIx64 ":%" PRIu64 " ", kernel.key, ++current->launches);
    if (!has_task("kernels") || !strstr(getenv("CTI_WANTED"), word) || !(record = created("record")))
        return 0;
    memory_count = kept_bytes = 0;
    static struct trace callers;
    take_trace(&callers);
    note_trace("frame", &callers);
    return 1;
}

static void log_launch(struct kernel kernel, double seconds, const char *obstacle)
{
    static int log;
    static pid_t process;
    if (!has_task("launches"))
        return;
    if (process != getpid())
        log = open_file("launches", process = getpid());
    /* In nanoseconds, since the program's locale may write a comma. */
    dprintf(log, "%" PRIx64 " %s %s %.0f %s\n", kernel.key, kernel.language, kernel.name,
            1e9 * seconds, obstacle);
}

static void close_record(void)
{
    static size_t captured;
    size_t wanted = 0;
    note("done");
    fclose(record);
    record = NULL;
    for (const char *at = getenv("CTI_WANTED"); *at; at++)
        wanted += *at == ':';
    if (++captured == wanted)
        _exit(0);
}

void end_launch(struct kernel kernel, double seconds)
{
    log_launch(kernel, seconds, "-");
    if (!record)
        return;
    for (size_t i = 0; i < memory_count; i++)
        save(&memories[i], "after");
    close_record();
}

void refuse_launch(struct kernel kernel, const char *obstacle)
{
    log_launch(kernel, 0, obstacle);
    if (!record)
        return;
    note("obstacle %s", obstacle);
    close_record();
}
