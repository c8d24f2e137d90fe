/* Runs a kernel's work-items one after another, group by group. */
#include <setjmp.h>

typedef struct { size_t of[3]; } Triple;

static Triple local_id, group_id, local_size, num_groups;

#define get_local_id(d) local_id.of[d]
#define get_group_id(d) group_id.of[d]
#define get_local_size(d) local_size.of[d]
#define get_num_groups(d) num_groups.of[d]
#define get_global_id(d) (group_id.of[d] * local_size.of[d] + local_id.of[d])
#define get_global_size(d) (num_groups.of[d] * local_size.of[d])

#define FOR_EACH(id, size)                                       \
    for (id.of[2] = 0; id.of[2] < size.of[2]; id.of[2]++)        \
        for (id.of[1] = 0; id.of[1] < size.of[1]; id.of[1]++)    \
            for (id.of[0] = 0; id.of[0] < size.of[0]; id.of[0]++)

static void work_item(void);

#ifdef BARRIERS
#include <ucontext.h>

/* Each work-item of a group has a stack of its own, and a barrier passes on to the next one.
 * They switch by longjmp, since swapcontext makes a system call. */
enum { FIBER_BYTES = 1 << 20 };
static struct Fiber { jmp_buf place; int is_started, is_running; } *fibers, *current;
static jmp_buf scheduler;

static __attribute__((noinline)) void barrier(void)
{
    if (!_setjmp(current->place))
        _longjmp(scheduler, 1);
}

static void fiber_main(void)
{
    for (;;) {
        work_item();
        current->is_running = 0;
        barrier();
    }
}

static __attribute__((noinline)) void resume(void)
{
    static ucontext_t context;
    if (_setjmp(scheduler))
        return;
    if (current->is_started)
        _longjmp(current->place, 1);
    current->is_started = 1;
    getcontext(&context);
    context.uc_stack.ss_sp = map(NULL, FIBER_BYTES, PROT_READ | PROT_WRITE, "");
    /* Stacks that all start at one offset in their pages would evict each other from the cache. */
    context.uc_stack.ss_size = FIBER_BYTES - (current - fibers) % 256 * 320;
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

static void work_group(void)
{
    size_t items = local_size.of[0] * local_size.of[1] * local_size.of[2], running = items;
    fibers = fibers ? fibers : calloc(items, sizeof *fibers);
    for (size_t item = 0; item < items; item++)
        fibers[item].is_running = 1;
    while (running) {
        current = fibers;
        FOR_EACH(local_id, local_size) {
            if (current->is_running) {
                resume();
                running -= !current->is_running;
            }
            current++;
        }
    }
}
#else
static void work_group(void) { FOR_EACH(local_id, local_size) work_item(); }
#endif

static void launch(Triple groups, Triple items)
{
    num_groups = groups;
    local_size = items;
    FOR_EACH(group_id, num_groups) work_group();
}
