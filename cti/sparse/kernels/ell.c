/* y = A x, with the rows padded to one length and stored column by column. In `ellr` each row has
   its own length too, and in `sell` each slice of ROWS rows is padded by itself.
   One index stands for RUN neighbouring columns, and counts from `slope * row + lowest`.
   Padding reads some element of x too, so ROWS rows go through SIMD lanes with no branch. */
#include "cpu.h"

static void product(const real *restrict x, real *restrict y, int rows, int columns, int slope,
                    int lowest, int width, position height, const real *restrict values,
                    const narrow *restrict indices, const position *slices,
                    const unsigned short *lengths)
{
    IN_PARALLEL(4096 / ROWS)
    for (position top = 0; top < rows; top += ROWS) {
        position start = FORMAT == sell ? slices[top / ROWS] : top;
        position step = FORMAT == sell ? ROWS : height;
        int length = FORMAT == sell ? (slices[top / ROWS + 1] - start) / ROWS : width;
        if (FORMAT == ellr)
            for (int r = length = 0; r < ROWS; r++)
                length = most(length, lengths[top + r]);
        const real *a = values + (FORMAT == sell ? start * RUN : start);
        const narrow *from = indices + start;
        real sums[ROWS] = {0};
        for (int k = 0; k < length; k++, from += step, a += step * RUN) {
            prefetch(from, ROWS * sizeof *from), prefetch(a, ROWS * RUN * sizeof *a);
#pragma omp simd
            for (int r = 0; r < ROWS; r++) {
                unsigned column = from[r];
                if (INDEX_BITS < 32) {
                    column += slope * ((unsigned)top + r) + lowest;
                    column = column <= (unsigned)(columns - RUN) ? column : 0;
                }
                for (int n = 0; n < RUN; n++)
                    sums[r] += term(a[n * step + r], x[(int)column + n]);
            }
        }
        if (top + ROWS <= rows)
            for (int r = 0; r < ROWS; r++)
                y[top + r] = sums[r];
        else
            for (int r = 0; top + r < rows; r++)
                y[top + r] = sums[r];
    }
}

void cti_call(void **argument)
{
    product(argument[0], argument[1], SCALAR(int, 2), SCALAR(int, 3), SCALAR(int, 4),
            SCALAR(int, 5), SCALAR(int, 6), SCALAR(position, 7), argument[8], argument[9],
            argument[10], argument[11]);
}
