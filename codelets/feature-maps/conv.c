#define K 3

/* The input is already padded by one pixel on each side. */
void conv_layer(int inputs, int outputs, int height, int width,
                const float in[inputs][height + K - 1][width + K - 1],
                const float kernel[outputs][inputs][K][K], const float bias[outputs],
                float out[outputs][height][width])
{
    for (int o = 0; o < outputs; o++)
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++) {
                float sum = bias[o];
                for (int c = 0; c < inputs; c++)
                    for (int ky = 0; ky < K; ky++)
                        for (int kx = 0; kx < K; kx++)
                            sum += kernel[o][c][ky][kx] * in[c][y + ky][x + kx];
                out[o][y][x] = sum > 0 ? sum : 0.01 * sum;
            }
}
