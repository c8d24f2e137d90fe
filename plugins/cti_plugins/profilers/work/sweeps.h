/* Counts a regular loop without running it: two iterations give each access's start and step. */

enum { MAX_ACCESSES = 1024, REMEMBERED = 1 << 16 };

typedef struct { uint8_t *bits; char *address; size_t bytes; } Access;
typedef struct { uint8_t *bits; char *first; size_t bytes; int64_t step, trips; } Sweep;

static Access sample[2 * MAX_ACCESSES];
static int sampled;

/* Stands in for `touch` during the two iterations. */
static __attribute__((noinline)) char *sample_touch(uint8_t *bits, char *address, size_t bytes)
{
    sample[sampled++] = (Access){bits, address, bytes};
    return address;
}

static void mark(const Sweep *sweep)
{
    size_t bytes = sweep->bytes, offset = sweep->first - arena;
    int64_t trips = sweep->step ? sweep->trips : 1;
    if (sweep->step == bytes) { /* Whole bytes of the bitmap at a time, between ragged ends. */
        size_t end = offset + trips * bytes;
        if (end > arena_bytes)
            give_up("it reaches outside its arrays");
        for (; offset < end && offset % 8; offset++)
            sweep->bits[offset / 8] |= 1u << offset % 8;
        for (; offset < end && end % 8; end--)
            sweep->bits[(end - 1) / 8] |= 1u << (end - 1) % 8;
        memset(sweep->bits + offset / 8, 0xff, (end - offset) / 8);
        return;
    }
    for (int64_t trip = 0; trip < trips; trip++)
        touch(sweep->bits, sweep->first + trip * sweep->step, bytes);
}

/* Outer loops repeat their sweeps, and marking the same bytes again would change nothing. */
static void mark_once(Sweep sweep)
{
    static Sweep done[REMEMBERED];
    uint64_t key = (uintptr_t)sweep.first + (uintptr_t)sweep.bits + sweep.step;
    Sweep *slot = &done[key * 0x9e3779b97f4a7c15 >> 48];
    if (slot->first != sweep.first || slot->bits != sweep.bits || slot->step != sweep.step
        || slot->bytes != sweep.bytes || slot->trips < sweep.trips) {
        *slot = sweep;
        mark(slot);
    }
}

static __attribute__((noinline)) void extrapolate(int64_t trips, uint64_t flops_before)
{
    flops += (flops - flops_before) / 2 * (trips - 2);
    for (const Access *first = sample; first < sample + sampled / 2; first++) {
        if ((size_t)(first->address - arena) >= arena_bytes)
            continue;
        int64_t step = first[sampled / 2].address - first->address;
        char *lowest = first->address + (step < 0 ? step * (trips - 1) : 0);
        uint64_t total = bytes_accessed + trips * first->bytes;
        if ((size_t)(lowest - arena) >= arena_bytes)
            give_up("it reaches outside its arrays");
        mark_once((Sweep){first->bits, lowest, first->bytes, llabs(step), trips});
        bytes_accessed = total;
    }
    sampled = 0;
}
