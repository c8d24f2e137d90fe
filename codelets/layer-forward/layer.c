/* y = max(0, x w + bias), with one sample in each row of x and y. */
void layer_forward(int batch, int inputs, int outputs, const float *x, const float *w,
                   const float *bias, float *y)
{
    for (int s = 0; s < batch; s++) {
        for (int o = 0; o < outputs; o++) {
            float z = bias[o];
            for (int i = 0; i < inputs; i++)
                z += x[s * inputs + i] * w[i * outputs + o];
            y[s * outputs + o] = z > 0.0f ? z : 0.0f;
        }
    }
}
