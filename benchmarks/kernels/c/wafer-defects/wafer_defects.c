#include <string.h>

/* Test bins from this one up are failures. */
enum { FAIL_BIN = 80 };

void wafer_defects(const int h, const int w, const int r, const int *restrict bin, int *restrict count)
{
    memset(count, 0, sizeof(int) * h * w);
    for (int i = 0; i < h; i++)
        for (int j = 0; j < w; j++)
            for (int di = -r; di <= r; di++)
                for (int dj = -r; dj <= r; dj++) {
                    const int ii = i + di, jj = j + dj;
                    if (ii < 0 || ii >= h || jj < 0 || jj >= w) continue;
                    if (bin[ii * w + jj] >= FAIL_BIN) count[i * w + j]++;
                }
}
