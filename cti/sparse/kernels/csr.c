/* y = A x, row by row.
   One index stands for RUN neighbouring columns, and counts from `slope * row + lowest`. */
#include "cpu.h"

static void product(const real *restrict x, real *restrict y, int rows, int slope, int lowest,
                    const real *restrict values, const narrow *restrict indices, const int *starts)
{
    IN_PARALLEL((position)PIECE * rows / starts[rows] + 1)
    for (position row = 0; row < rows; row++) {
        const real *near = INDEX_BITS == 32 ? x : x + (slope * row + lowest);
        y[row] = row_sum(near, values, indices, starts[row], starts[row + 1]);
    }
}

void cti_call(void **argument)
{
    product(argument[0], argument[1], SCALAR(int, 2), SCALAR(int, 3), SCALAR(int, 4), argument[5],
            argument[6], argument[7]);
}
