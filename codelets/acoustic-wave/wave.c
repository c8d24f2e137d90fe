/* p is the pressure now; q is the previous pressure on entry and the next on return. */
void wave_step(int nx, int ny, int nz, const float courant2[nz][ny][nx],
               const float p[nz][ny][nx], float q[nz][ny][nx])
{
    const float c0 = -7.5f, c1 = 4.0f / 3.0f, c2 = -1.0f / 12.0f;

    for (int x = 2; x < nx - 2; x++)
        for (int y = 2; y < ny - 2; y++)
            for (int z = 2; z < nz - 2; z++) {
                float near = p[z][y][x-1] + p[z][y][x+1] + p[z][y-1][x] + p[z][y+1][x]
                           + p[z-1][y][x] + p[z+1][y][x];
                float far = p[z][y][x-2] + p[z][y][x+2] + p[z][y-2][x] + p[z][y+2][x]
                          + p[z-2][y][x] + p[z+2][y][x];
                float laplacian = c0 * p[z][y][x] + c1 * near + c2 * far;
                q[z][y][x] = 2.0f * p[z][y][x] - q[z][y][x] + courant2[z][y][x] * laplacian;
            }
}
