/* y = A x, row by row.
   One index stands for RUN neighbouring columns, and counts from `slope * row + lowest`. */
#include "cpu.h"

static void product(const real *restrict x, real *restrict y, int slope, int lowest,
                    const real *restrict values, const narrow *restrict indices, const int *starts,
                    position first, position end)
{
    for (position row = first; row < end; row++) {
        const real *near = INDEX_BITS == 32 ? x : x + (slope * row + lowest);
        y[row] = row_sum(near, values, indices, starts[row], starts[row + 1]);
    }
}

static void some_rows(void **argument, position first, position end)
{
    product(argument[0], argument[1], SCALAR(int, 3), SCALAR(int, 4), argument[5], argument[6],
            argument[7], first, end);
}

void cti_call(void **argument)
{
    const int rows = SCALAR(int, 2), *starts = argument[7];
    in_parallel(some_rows, argument, rows, (position)PIECE * rows / starts[rows] + 1);
}
