/* It prints its own cost, so which configuration wins does not hang on the machine. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "config.h"

int main(int count, char **words)
{
    const char *given = getenv("CHUNK");
    const int CHUNK = given ? atoi(given) : 1;
    double sum = 0;
    for (int i = 0; i < 96 / TILE * TILE; i++)
        sum += 1.0 / (i + 1);
    if (TILE == 3)
        abort();
    if (TILE == 6)
        pause();
    printf("tile %dx%d, chunk=%d\n", TILE, TILE, CHUNK);
    printf("cost: %d units, at %.1f items/s\n", 960 / TILE / CHUNK, 1.5);
    printf("sum %.8f\n", sum);
    return 0;
}
#if TILE == 12
#error no dozens
#endif
