// Transposes a matrix again and again, in blocks, and prints a checksum.
#include <stdio.h>

#define N 1024
#define BLOCK 1024

static float a[N][N], b[N][N];

static void transpose(float from[N][N], float to[N][N])
{
    for (int top = 0; top < N; top += BLOCK)
        for (int left = 0; left < N; left += BLOCK)
            for (int y = top; y < top + BLOCK; y++)
                for (int x = left; x < left + BLOCK; x++)
                    to[x][y] = from[y][x] + 1;
}

int main(void)
{
    for (int y = 0; y < N; y++)
        a[y][0] = y;
    for (int round = 0; round < 10; round++) {
        transpose(a, b);
        transpose(b, a);
    }
    double sum = 0;
    for (int y = 0; y < N; y++)
        sum += y * a[y][0];
    printf("checksum %.1f\n", sum);
}
