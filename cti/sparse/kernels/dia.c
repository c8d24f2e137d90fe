/* y = A x, with each diagonal stored as a vector. A MIRRORED matrix stores none below the main one.
   ROWS rows stay in the nearest cache, or in registers, while UNROLL diagonals are added at once. */
#include "cpu.h"

#define SKIPPED (MIRRORED ? DIAGONALS / 2 : 0)

typedef __typeof__(__builtin_choose_expr(sizeof(real) == 4, 0u, 0ull)) mask;

/* a * b, or zero if a is padding. It has no branch, so that loops become SIMD. */
INLINE real term(real a, real b)
{
    union { real value; mask bits; } left = {a}, right = {b};
    right.bits &= -(mask)(left.bits != (mask)1 << (8 * sizeof(mask) - 1));
    return a * right.value;
}

/* Where the value of row 0 would lie. */
INLINE position start_of(int d, position height, int offset)
{
    return d < SKIPPED ? (DIAGONALS - 1 - d - SKIPPED) * height + offset : (d - SKIPPED) * height;
}

INLINE void add(real *restrict sums, const real *restrict x, const real *restrict values,
                position top, position height, const int *offsets, int first, int count)
{
    const real *a[UNROLL], *b[UNROLL];
    for (int u = 0; u < count; u++) {
        a[u] = values + (top + start_of(first + u, height, offsets[first + u]));
        b[u] = x + (top + offsets[first + u]);
        prefetch(a[u], ROWS * sizeof(real));
    }
#pragma omp simd
    for (int r = 0; r < ROWS; r++) {
        real sum = sums[r];
        UNROLLED(UNROLL)
        for (int u = 0; u < count; u++)
            sum += term(a[u][r], b[u][r]);
        sums[r] = sum;
    }
}

static void product(const real *restrict x, real *restrict y, int rows, int columns,
                    position height, const real *restrict values, const int *offsets,
                    position first, position end)
{
    for (position top = first; top < end; top += ROWS) {
        real sums[ROWS] = {0};
        if (top + ROWS <= rows && top + offsets[0] >= 0
            && top + ROWS + offsets[DIAGONALS - 1] <= columns) {
            int d = 0;
            for (; d + UNROLL <= DIAGONALS; d += UNROLL)
                add(sums, x, values, top, height, offsets, d, UNROLL);
            if (DIAGONALS % UNROLL)
                add(sums, x, values, top, height, offsets, d, DIAGONALS % UNROLL);
            for (int r = 0; r < ROWS; r++)
                y[top + r] = sums[r];
            continue;
        }
        position count = least(ROWS, rows - top);
        for (int d = 0; d < DIAGONALS; d++) { /* Some of them leave the matrix here. */
            position left = top + offsets[d], from = top + start_of(d, height, offsets[d]);
            for (position r = most(0, -left), stop = least(count, columns - left); r < stop; r++)
                sums[r] += term(values[from + r], x[left + r]);
        }
        for (int r = 0; r < count; r++)
            y[top + r] = sums[r];
    }
}

static void some_rows(void **argument, position first, position end)
{
    product(argument[0], argument[1], SCALAR(int, 2), SCALAR(int, 3), SCALAR(position, 4),
            argument[5], argument[6], first, end);
}

void cti_call(void **argument)
{
    in_parallel(some_rows, argument, SCALAR(int, 2), (4 * PIECE / DIAGONALS / ROWS + 1) * ROWS);
}
