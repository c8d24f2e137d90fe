/* The runtime of a counting program: it maps the arrays, makes the call and prints the counts.
 *
 * Arguments: for each array, its size in bytes and its raw file, or "" for zeros.
 * Output: "flops bytes_accessed", then "bytes_read bytes_written" for each array.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE /* It refuses a jump to another stack, which barriers need. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))
#ifdef LARGE /* A copy at each access would take the compiler minutes. */
#define AT_EACH_ACCESS static __attribute__((noinline))
#else
#define AT_EACH_ACCESS INLINE
#endif
#define AT(T, address) (*(T *)(address))
#define READ(T, address) AT(T, touch(read_bits, (address), sizeof(T)))
#define WRITE(T, address) AT(T, touch(written_bits, (address), sizeof(T)))

enum { STACK_BYTES = 1 << 30 };
/* An array starts where its bits start a page, and a gap that faults lies on either side. */
enum { GRAIN_BYTES = 8 << 16, GAP_BYTES = 256 << 20 };

/* All arrays lie in one arena, so a pointer needs no record of where it came from. */
static char *arena, **arrays;
static size_t arena_bytes;
static uint8_t *read_bits, *written_bits; /* One bit for each byte of the arena. */
static uint64_t flops, bytes_accessed;

static void call(void);

static _Noreturn void give_up(const char *reason)
{
    (void)!write(STDERR_FILENO, reason, strlen(reason));
    _exit(1);
}

INLINE void count(int operations) { flops += operations; }

AT_EACH_ACCESS char *touch(uint8_t *bits, char *address, size_t bytes)
{
    size_t offset = (uintptr_t)address - (uintptr_t)arena;
    if (offset >= arena_bytes)
        return address;
    bytes_accessed += bytes;
    if (bytes % 8 == 0 && offset % 8 == 0)
        memset(bits + offset / 8, 0xff, bytes / 8);
    else if (offset % 8 + bytes <= 8)
        bits[offset / 8] |= ((1u << bytes) - 1) << offset % 8;
    else
        for (size_t at = offset; at < offset + bytes; at++)
            bits[at / 8] |= 1u << at % 8;
    return address;
}

/* The pointers that a `T **` parameter needs, to `count` rows of `row_bytes` each. */
static char *row_pointers(char *first, size_t count, size_t row_bytes)
{
    char **rows = malloc(count * sizeof *rows);
    for (size_t row = 0; row < count; row++)
        rows[row] = first + row * row_bytes;
    return (char *)rows;
}

static void *map(void *address, size_t bytes, int protection, const char *path)
{
    int flags = MAP_PRIVATE | MAP_NORESERVE | (address ? MAP_FIXED : 0) | (*path ? 0 : MAP_ANON);
    void *mapped = mmap(address, bytes, protection, flags, *path ? open(path, O_RDONLY) : -1, 0);
    if (mapped == MAP_FAILED)
        give_up("its arrays could not be mapped into memory");
    return mapped;
}

static size_t whole_grains(size_t bytes) { return (bytes + GRAIN_BYTES - 1) & -GRAIN_BYTES; }

static void overrun(int signal_number) { give_up("it reaches outside its arrays"); }

static uint64_t touched(const uint8_t *bits, const char *array, size_t bytes)
{
    const uint64_t *words = (const uint64_t *)(bits + (array - arena) / 8);
    uint64_t total = 0;
    for (size_t word = 0; word < whole_grains(bytes) / 64; word++) {
        if (word >= bytes / 64 && words[word] >> (word == bytes / 64 ? bytes % 64 : 0))
            overrun(0);
        total += __builtin_popcountll(words[word]);
    }
    return total;
}

static void *call_in_thread(void *unused)
{
    call();
    return NULL;
}

int main(int argc, char **argv)
{
    const int total = argc / 2, open_to_all = PROT_READ | PROT_WRITE;
    size_t starts[total + 1], sizes[total + 1];

    arrays = calloc(total + 1, sizeof *arrays);
    arena_bytes = GAP_BYTES;
    for (int a = 0; a < total; a++) {
        starts[a] = arena_bytes;
        sizes[a] = strtoull(argv[2 * a + 1], NULL, 10);
        arena_bytes += whole_grains(sizes[a]) + GAP_BYTES;
    }
    arena = map(NULL, arena_bytes, PROT_NONE, "");
    read_bits = map(NULL, arena_bytes / 8, PROT_NONE, "");
    written_bits = map(NULL, arena_bytes / 8, PROT_NONE, "");
    for (int a = 0; a < total; a++) {
        arrays[a] = map(arena + starts[a], sizes[a], open_to_all, argv[2 * a + 2]);
        map(read_bits + starts[a] / 8, whole_grains(sizes[a]) / 8, open_to_all, "");
        map(written_bits + starts[a] / 8, whole_grains(sizes[a]) / 8, open_to_all, "");
    }
    signal(SIGSEGV, overrun);
    signal(SIGBUS, overrun);

    /* Work arrays that the source had on the heap or in static memory are on this stack. */
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, map(NULL, STACK_BYTES, open_to_all, ""), STACK_BYTES);
    if (pthread_create(&thread, &attributes, call_in_thread, NULL) || pthread_join(thread, NULL))
        give_up("a thread could not start");

    printf("%ju %ju\n", (uintmax_t)flops, (uintmax_t)bytes_accessed);
    for (int a = 0; a < total; a++)
        printf("%ju %ju\n", (uintmax_t)touched(read_bits, arrays[a], sizes[a]),
               (uintmax_t)touched(written_bits, arrays[a], sizes[a]));
}
