/* x starts with taps - 1 samples of history. */
void fir(int samples, int taps, const float *h, const float *x, float *y)
{
    for (int n = 0; n < samples; n++) {
        y[n] = 0.0f;
        for (int k = 0; k < taps; k++)
            y[n] += h[k] * x[n + taps - 1 - k];
    }
}
