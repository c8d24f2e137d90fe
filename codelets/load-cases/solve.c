#include <stddef.h>

typedef float real;

/* Each column of u is a load on entry and a displacement on return. */
void solve_load_cases(size_t dofs, size_t cases, const real *upper, const real *pivot, real *u)
{
    for (size_t c = 0; c < cases; ++c) {
        for (size_t done = 0; done < dofs; ++done) {
            size_t row = dofs - 1 - done;
            real rest = u[row * cases + c];
            for (size_t col = row + 1; col < dofs; ++col)
                rest -= upper[row * dofs + col] * u[col * cases + c];
            u[row * cases + c] = rest / pivot[row];
        }
    }
}
