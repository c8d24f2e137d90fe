#define BINS 250
#define BIN_WIDTH 16

__kernel void pulse_heights(int events, __global const ushort *adc, __global uint *spectrum)
{
    __local uint counts[BINS];
    int id = get_local_id(0);

    for (int b = id; b < BINS; b += WORKERS)
        counts[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    int first = get_group_id(0) * WORKERS * EVENTS_PER_ITEM + id;
    for (int k = 0; k < EVENTS_PER_ITEM; k++) {
        int e = first + k * WORKERS;
        if (e < events)
            atomic_inc(&counts[min(adc[e] / BIN_WIDTH, BINS - 1)]); /* the last bin takes overflow */
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int b = id; b < BINS; b += WORKERS)
        if (counts[b] > 0)
            atomic_add(&spectrum[b], counts[b]);
}
