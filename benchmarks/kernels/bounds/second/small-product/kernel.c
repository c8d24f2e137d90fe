typedef double four __attribute__((vector_size(32), aligned(8)));

void kernel(int n, int rounds, const double *a, const double *b, double *c)
{
    for (int r = 0; r < rounds; r++)
        for (int i = 0; i < n; i += 4)
            for (int j = 0; j < n; j += 8) {
                four tile[4][2] = {0};
                for (int k = 0; k < n; k++)
                    for (int p = 0; p < 4; p++)
                        for (int q = 0; q < 2; q++)
                            tile[p][q] += a[(i + p) * n + k] * *(four *)&b[k * n + j + 4 * q];
                for (int p = 0; p < 4; p++)
                    for (int q = 0; q < 2; q++)
                        *(four *)&c[(i + p) * n + j + 4 * q] += tile[p][q];
            }
}
