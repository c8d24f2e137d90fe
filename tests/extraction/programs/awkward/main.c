/* Hot spots that give no codelet, beside one that does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_log(FILE *log, int lines)
{
    for (int i = 0; i < lines; i++)
        fprintf(log, "%d %g\n", i, i * 0.37);
}

static long throw_dice(int throws)
{
    long sum = 0;
    for (int i = 0; i < throws; i++)
        sum += rand() % 6;
    return sum;
}

static void stir(unsigned *large, size_t count)
{
    for (size_t i = 1; i < count; i++)
        large[i] += large[i - 1] * 31 + 7;
}

static void mix(unsigned *state)
{
#pragma omp parallel for
    for (int i = 0; i < 1000; i++)
        for (int round = 0; round < 5000; round++)
            state[i] = state[i] * 1664525 + (state[i] >> 9) + 1;
}

int main(void)
{
    unsigned state[1000] = {0}, *large = calloc(5000000, sizeof *large);
    FILE *log = fopen("log.txt", "w");
    long sum = 0;
    for (int round = 0; round < 20; round++) {
        write_log(log, 30000);
        sum += throw_dice(1000000);
        stir(large, 5000000);
        mix(state);
    }
    printf("%ld %u %u\n", sum, state[7], large[99]);
    return fclose(log);
}
