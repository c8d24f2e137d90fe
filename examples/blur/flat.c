// Blurs an n by n image along its columns.
void blur(int n, const float *image, float *blurred)
{
    for (int i = n; i < (n - 1) * n; i++)
        blurred[i] = (image[i - n] + image[i] + image[i + n]) / 3;
}
