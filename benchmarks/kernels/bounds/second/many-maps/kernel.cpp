void kernel(int steps, float *x)
{
    float state[64];
    for (int k = 0; k < 64; k++)
        state[k] = x[k];
    for (int s = 0; s < steps; s++)
        for (float &value : state)
            value = 2.9f * value * (1 - value) * (1 - 0.01f * value) + 0.001f * value;
    for (int k = 0; k < 64; k++)
        x[k] = state[k];
}
