#ifndef TILE
#define TILE 4
#endif

static inline int imin(int a, int b)
{
    return a < b ? a : b;
}

void corner_turn(int pulses, int gates, const float *window, const float *echo, float *turned)
{
    for (int p0 = 0; p0 < pulses; p0 += TILE)
        for (int g0 = 0; g0 < gates; g0 += TILE)
            for (int p = p0; p < imin(p0 + TILE, pulses); p++)
                for (int g = g0; g < imin(g0 + TILE, gates); g++)
                    turned[g * pulses + p] = window[p] * echo[p * gates + g];
}
