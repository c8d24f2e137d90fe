/* y = A x, with the rows padded to one length and stored column by column. In `ellr` each row has
   its own length too, and in `sell` each slice of ROWS rows is padded by itself.
   One index stands for RUN neighbouring columns, and counts from `slope * row + lowest`. */
#include "cpu.h"

/* Without care, ROWS rows go side by side with no branch, and padding is multiplied like any zero.
   That tells whether a NaN came of it, as one does if x holds an infinity. */
INLINE int multiply(real *restrict sums, const real *restrict x, const real *restrict a,
                    const narrow *restrict from, int length, position step, int slope, int with_care)
{
    real own[ROWS] = {0}, all = 0;
    for (int k = 0; k < length; k++, from += step, a += step * RUN) {
        prefetch(from, ROWS * sizeof *from), prefetch(a, ROWS * RUN * sizeof *a);
        UNROLLED(ROWS)
        for (int r = 0; r < ROWS; r++)
            for (int n = 0; n < RUN && !(with_care && is_padding(a[r])); n++)
                own[r] += a[n * step + r] * x[(position)from[r] + slope * r + n];
    }
    for (int r = 0; r < ROWS; r++)
        all += sums[r] = own[r];
    return all == all;
}

static void product(const real *restrict x, real *restrict y, int rows, int columns, int slope,
                    int lowest, int width, position height, const real *restrict values,
                    const narrow *restrict indices, const position *slices,
                    const unsigned short *lengths, position first, position end)
{
    for (position top = first; top < end; top += ROWS) {
        position start = FORMAT == sell ? slices[top / ROWS] : top;
        position step = FORMAT == sell ? ROWS : height, left = slope * top + lowest;
        int length = FORMAT == sell ? (slices[top / ROWS + 1] - start) / ROWS : width;
        if (FORMAT == ellr)
            for (int r = length = 0; r < ROWS; r++)
                length = most(length, lengths[top + r]);
        const real *a = values + (FORMAT == sell ? start * RUN : start), *near = x + left;
        const narrow *from = indices + start;
        real spare[ROWS], *sums = top + ROWS <= rows ? y + top : spare;
        /* The index of padding is 0, which near the corners lies outside of x. */
        int is_done = INDEX_BITS == 32 || !slope ? multiply(sums, x, a, from, length, step, 0, 0)
                      : left >= 0 && left + ROWS + RUN <= columns
                          && multiply(sums, near, a, from, length, step, 1, 0);
        if (!is_done)
            multiply(sums, near, a, from, length, step, slope, 1);
        for (position row = top; sums == spare && row < rows; row++)
            y[row] = spare[row - top];
    }
}

static void some_rows(void **argument, position first, position end)
{
    product(argument[0], argument[1], SCALAR(int, 2), SCALAR(int, 3), SCALAR(int, 4),
            SCALAR(int, 5), SCALAR(int, 6), SCALAR(position, 7), argument[8], argument[9],
            argument[10], argument[11], first, end);
}

void cti_call(void **argument)
{
    in_parallel(some_rows, argument, SCALAR(int, 2), (PIECE / SCALAR(int, 6) / ROWS + 1) * ROWS);
}
