// Blurs an n by n image along its columns.
void blur(int n, const float *image, float *blurred)
{
    for (int x = 0; x < n; x++)
        for (int y = 1; y < n - 1; y++)
            blurred[y * n + x] = (image[(y - 1) * n + x] + image[y * n + x] + image[(y + 1) * n + x]) / 3;
}
