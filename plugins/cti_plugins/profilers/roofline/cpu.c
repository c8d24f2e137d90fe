/* Times the simplest loops that reach a CPU's limits, and keeps the best rate of each. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Written out, since compilers differ in which loops they unroll. */
#define FOUR(n, ...) { const int k = n; __VA_ARGS__; } { const int k = n + 1; __VA_ARGS__; } \
    { const int k = n + 2; __VA_ARGS__; } { const int k = n + 3; __VA_ARGS__; }
#define TWELVE(n, ...) FOUR(n, __VA_ARGS__) FOUR(n + 4, __VA_ARGS__) FOUR(n + 8, __VA_ARGS__)
#define EACH(count, ...) \
    for (size_t i = 0; i < (count); i += UNROLL) { FOUR(0, __VA_ARGS__) FOUR(4, __VA_ARGS__) }

#if defined __AVX512F__
enum { WIDTH = 64 };
#elif defined __AVX__
enum { WIDTH = 32 };
#else
enum { WIDTH = 16 };
#endif

/* As many independent chains of arithmetic as the registers hold. */
#if defined __AVX512F__ || defined __aarch64__
enum { CHAINS = 24 };
#define EACH_CHAIN(...) { TWELVE(0, __VA_ARGS__) TWELVE(12, __VA_ARGS__) }
#else
enum { CHAINS = 12 };
#define EACH_CHAIN(...) { TWELVE(0, __VA_ARGS__) }
#endif

enum { READ, WRITE, UPDATE, KINDS };
enum { ROUNDS = 2, STEPS = 100000, SAMPLE_BYTES = 16 << 20, UNROLL = 8 };

/* Volatile, so that the compiler neither drops an access nor calls the library. */
typedef unsigned bits __attribute__((vector_size(WIDTH)));
typedef volatile bits line;
typedef void loop(line *data, size_t count);

static volatile double almost_one = 0.999;

#define PEAK(real) \
    static void peak_##real(line *data, size_t steps) \
    { \
        typedef real vector __attribute__((vector_size(WIDTH))); \
        vector chain[CHAINS], factor = (vector){0} + (real)almost_one, term = 1 - factor; \
        EACH_CHAIN(chain[k] = factor + (real)k) \
        while (steps--) \
            EACH_CHAIN(chain[k] = chain[k] * factor + term) \
        EACH_CHAIN(data[k] = (bits)chain[k]) \
    }
PEAK(float)
PEAK(double)

static void read_one(line *data, size_t count) { EACH(count, (void)data[i + k]) }

/* Prefetchers follow each stream apart, so several bring more. */
static void read_two(line *data, size_t count)
{
    line *second = data + count / 2;
    EACH(count / 2, (void)data[i + k], (void)second[i + k])
}

static void read_four(line *data, size_t count)
{
    size_t gap = count / 4;
    for (size_t i = 0; i < gap; i++) {
        FOUR(0, (void)data[i + k * gap])
    }
}

static void copy(line *data, size_t count)
{
    line *target = data + count / 2;
    EACH(count / 2, target[i + k] = data[i + k])
}

static void copy_past_caches(line *data, size_t count)
{
    bits *target = (bits *)data + count / 2;
#if defined __AVX__
    EACH(count / 2, __asm__ volatile("vmovntdq %1, %0" : "=m"(target[i + k]) : "x"(data[i + k])))
#else
    EACH(count / 2, target[i + k] = data[i + k])
#endif
}

/* A compiler turns plain loops into these, which can write a line without reading it first. */
static void library_copy(line *data, size_t count)
{
    memcpy((void *)(data + count / 2), (void *)data, count / 2 * WIDTH);
}

static void library_fill(line *data, size_t count) { memset((void *)data, 1, count * WIDTH); }

static void update(line *data, size_t count) { EACH(count, data[i + k] = data[i + k] + 1) }

static const struct { loop *run; int kind; } LOOPS[] = {
    {read_one, READ}, {read_two, READ},      {read_four, READ},     {update, UPDATE},
    {copy, WRITE},    {library_copy, WRITE}, {library_fill, WRITE}, {copy_past_caches, WRITE},
};

static int threads;
static line *memory;
static size_t stride;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void sample(loop *volatile run, size_t count, size_t passes, double work, double *best)
{
    double start = now();
#pragma omp parallel for schedule(static, 1) num_threads(threads)
    for (int thread = 0; thread < threads; thread++)
        for (size_t pass = 0; pass < passes; pass++)
            run(memory + thread * stride, count);
    double rate = work * passes * threads / (now() - start);
    *best = rate > *best ? rate : *best;
}

static void sweep(size_t bytes, int loops, double rates[KINDS])
{
    size_t count = bytes / threads / WIDTH / (2 * UNROLL) * (2 * UNROLL), own = count * WIDTH;
    size_t passes = own < SAMPLE_BYTES ? SAMPLE_BYTES / own : 1;
    /* Never one alone: the first pays for what the loop before it left in the caches. */
    int samples = passes > 1 ? 8 : own > 8 * SAMPLE_BYTES ? 2 : 3;
    for (int n = 0; n < loops; n++)
        for (int left = samples; left--;) {
            double moved = LOOPS[n].kind == UPDATE ? 2.0 * own : own;
            sample(LOOPS[n].run, count, passes, moved, &rates[LOOPS[n].kind]);
        }
}

/* The sizes rise. Those that are only read tell how much the last cache holds. */
void survey(int thread_count, int size_count, const long long *sizes, const long long *only_read,
            double *peaks, double *rates)
{
    threads = thread_count;
    stride = sizes[size_count - 1] / threads / WIDTH;
    if (posix_memalign((void **)&memory, 4096, sizes[size_count - 1]))
        abort();
    double unused = 0;
    sample(library_fill, stride, 1, 0, &unused); /* Each thread's pages then lie near it. */
    for (int round = 0; round < ROUNDS; round++)
        for (int n = 0; n < size_count; n++) {
            for (int left = 8; left--;) {
                sample(peak_float, STEPS, 1, 2.0 * STEPS * CHAINS * WIDTH / 4, &peaks[0]);
                sample(peak_double, STEPS, 1, 2.0 * STEPS * CHAINS * WIDTH / 8, &peaks[1]);
            }
            /* The last loop helps only in memory. */
            int loops = sizeof LOOPS / sizeof *LOOPS - (n < size_count - 1);
            sweep(sizes[n], only_read[n] ? 1 : loops, rates + KINDS * n);
        }
    free((void *)memory);
}

void cti_call(void **a) { survey(*(int *)a[0], *(int *)a[1], a[2], a[3], a[4], a[5]); }
