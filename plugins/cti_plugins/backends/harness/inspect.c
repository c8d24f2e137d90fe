/* Watches a kernel from inside its process. FOLDER/order holds one line, with link-time addresses:

       sample MICROSECONDS 0 0 0           call stacks
       trace MICROSECONDS LOW HIGH STEPS   registers, step by step, from inside that range
       divert 0 FROM TO 0                  loads FOLDER/code, and jumps from FROM to its offset TO

   FOLDER/findings gets what was seen. profilers/machine_code/inspector.py is the other side. */
#define _GNU_SOURCE
#include "inspect.h"

#include <stdio.h>

#include "harness.h"

#if !defined(__x86_64__) || !defined(__GLIBC__)
void cti_begin_inspection(const char *folder) {}
double cti_inspected_call(void) { return cti_timed_call(); }
void cti_end_inspection(const char *folder) {}
#else
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, CODE_BYTES = 1 << 20, JUMP_BYTES = 5, LONGEST_INSTRUCTION = 15 };
enum { STACKS = 4096, FRAMES = 10, HANDLER_FRAMES = 2, BURSTS = 3, STEPS = 4000 };
enum { TRAP_FLAG = 0x100, FLUSH_DENORMALS = 0x8040 };

struct stack { int depth; void *frame[FRAMES]; };
struct step { greg_t registers[REG_RIP + 1]; };

/* One name, since a memory image finds the kernel's own statics by theirs. */
static struct {
    char order[16];
    unsigned long microseconds, low, high, steps, base;
    int stack_count, burst_count, is_stepping, step_count[BURSTS];
    volatile int is_calling;
    struct stack stack[STACKS];
    struct step step[BURSTS][STEPS];
} cti_seen;
static unsigned char cti_code[CODE_BYTES] __attribute__((aligned(PAGE)));
/* Diverted code counts its iterations in the first, and parks a register in the second. */
static __thread unsigned long cti_tally[2] __attribute__((tls_model("local-exec")));

static void set_timers(unsigned long microseconds)
{
    struct timeval period = {microseconds / 1000000, microseconds % 1000000};
    struct itimerval timer = {period, period};
    setitimer(ITIMER_REAL, &timer, NULL);
    setitimer(ITIMER_PROF, &timer, NULL); /* Coarse, but it reaches the other threads too. */
}

static void on_tick(int signal, siginfo_t *info, void *context)
{
    struct stack stack;
    if (!cti_seen.is_calling || cti_seen.is_stepping)
        return;
    stack.depth = backtrace(stack.frame, FRAMES);
    if (!cti_seen.steps) {
        int index = __atomic_fetch_add(&cti_seen.stack_count, 1, __ATOMIC_RELAXED);
        if (index < STACKS)
            cti_seen.stack[index] = stack;
        return;
    }
    for (int i = HANDLER_FRAMES; i < stack.depth && cti_seen.burst_count < BURSTS; i++) {
        unsigned long address = (unsigned long)stack.frame[i] - cti_seen.base;
        if (cti_seen.low <= address && address <= cti_seen.high &&
            !__atomic_exchange_n(&cti_seen.is_stepping, 1, __ATOMIC_ACQUIRE))
            ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
    }
}

static void on_step(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    int burst = cti_seen.burst_count, *count = &cti_seen.step_count[burst];
    if (cti_seen.is_calling && *count < (int)cti_seen.steps && *count < STEPS) {
        memcpy(&cti_seen.step[burst][(*count)++], registers, sizeof(struct step));
        return;
    }
    registers[REG_EFL] &= ~TRAP_FLAG;
    cti_seen.burst_count++;
    set_timers(cti_seen.is_calling ? cti_seen.microseconds : 0);
    __atomic_store_n(&cti_seen.is_stepping, 0, __ATOMIC_RELEASE);
}

static void watch(void)
{
    void *frame;
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    backtrace(&frame, 1); /* The first one loads the unwinder, which no handler may do. */
    sigfillset(&action.sa_mask);
    sigaction(SIGALRM, &action, NULL), sigaction(SIGPROF, &action, NULL);
    action.sa_sigaction = on_step;
    sigaction(SIGTRAP, &action, NULL);
    set_timers(cti_seen.microseconds);
}

static void make_writable(void *start, size_t bytes)
{
    size_t lead = (size_t)start % PAGE;
    if (mprotect((char *)start - lead, lead + bytes, PROT_READ | PROT_WRITE | PROT_EXEC))
        cti_fail("making code writable");
}

static void divert(const char *folder)
{
    unsigned char *from = (unsigned char *)(cti_seen.base + cti_seen.low);
    int distance = (int)(cti_code + cti_seen.high - (from + JUMP_BYTES));
    int file = cti_open(folder, "code", O_RDONLY);
    make_writable(cti_code, CODE_BYTES), make_writable(from, JUMP_BYTES);
    if (read(file, cti_code, CODE_BYTES) <= 0 || close(file))
        cti_fail("reading the variants");
    from[0] = 0xE9;
    memcpy(from + 1, &distance, sizeof distance);
    /* A variant's values drift, and denormal ones would slow it. New threads inherit this. */
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_DENORMALS);
    cti_tally[0] = 0;
}

/* Additions of two registers take one cycle each on every x86-64 processor. */
static double hertz(void)
{
    enum { ROUNDS = 1000, ADDITIONS = 100 };
    double best = 0;
    for (int attempt = 0; attempt < 8; attempt++) {
        struct timespec start, end;
        unsigned long sum = 1;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < ROUNDS; i++)
            __asm__ volatile(".rept %c1\n add %0, %0\n .endr" : "+r"(sum) : "i"(ADDITIONS));
        clock_gettime(CLOCK_MONOTONIC, &end);
        double nanoseconds = 1e9 * (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec);
        if (nanoseconds > 0 && 1e9 * ROUNDS * ADDITIONS / nanoseconds > best)
            best = 1e9 * ROUNDS * ADDITIONS / nanoseconds;
    }
    return best;
}

static int note_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    cti_seen.base = program->dlpi_addr;
    return 1;
}

void cti_begin_inspection(const char *folder)
{
    FILE *file = fdopen(cti_open(folder, "order", O_RDONLY), "r");
    if (fscanf(file, "%15s %lu %lu %lu %lu", cti_seen.order, &cti_seen.microseconds, &cti_seen.low,
               &cti_seen.high, &cti_seen.steps) != 5 || fclose(file))
        cti_fail("reading the order");
    dl_iterate_phdr(note_program, NULL);
    cti_seen.stack_count = cti_seen.burst_count = 0;
    memset(cti_seen.step_count, 0, sizeof cti_seen.step_count);
    if (strcmp(cti_seen.order, "divert"))
        watch();
    else
        divert(folder);
}

static double processor_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

/* A serial call's time leaves out the moments in which another program had its processor. */
double cti_inspected_call(void)
{
    double start = processor_seconds();
    cti_seen.is_calling = 1;
    double seconds = cti_timed_call();
    cti_seen.is_calling = 0;
    double used = processor_seconds() - start;
    return 0 < used && used < seconds ? used : seconds;
}

static void write_step(FILE *file, int burst, const greg_t *registers)
{
    fprintf(file, "step %x %llx ", burst, registers[REG_RIP] - cti_seen.base);
    for (int i = 0; i < LONGEST_INSTRUCTION; i++)
        fprintf(file, "%02x", ((const unsigned char *)registers[REG_RIP])[i]);
    for (int i = 0; i < REG_RIP; i++)
        fprintf(file, " %llx", registers[i]);
    fputc('\n', file);
}

void cti_end_inspection(const char *folder)
{
    char *thread;
    set_timers(0);
    __asm__("mov %%fs:0, %0" : "=r"(thread));
    FILE *file = fdopen(cti_open(folder, "findings", O_WRONLY | O_CREAT | O_TRUNC), "w");
    fprintf(file, "layout %lx %lx\n", (unsigned long)cti_code - cti_seen.base,
            (unsigned long)(thread - (char *)cti_tally));
    fprintf(file, "count %lx %lx\n", cti_tally[0], (unsigned long)hertz());
    for (int i = 0; i < cti_seen.stack_count && i < STACKS; i++) {
        fputs("stack", file);
        for (int j = HANDLER_FRAMES; j < cti_seen.stack[i].depth; j++)
            fprintf(file, " %lx", (unsigned long)cti_seen.stack[i].frame[j] - cti_seen.base);
        fputc('\n', file);
    }
    for (int burst = 0; burst < cti_seen.burst_count; burst++)
        for (int i = 0; i < cti_seen.step_count[burst]; i++)
            write_step(file, burst, cti_seen.step[burst][i].registers);
    fclose(file);
}
#endif
