// The peers of the generated ISPC, as its performance guide would have them.

export void direct_map(uniform int n, uniform float a, const uniform float x[],
                       const uniform float y[], uniform float out[])
{
    foreach (i = 0 ... n)
        out[i] = a * x[i] + y[i];
}

export void direct_stencil(uniform int w, uniform int h, const uniform float in_[],
                           uniform float out[])
{
    for (uniform int y = 1; y < h - 1; y++) {
        const uniform float* uniform row = in_ + y * w;
        const uniform float* uniform above = row - w;
        const uniform float* uniform below = row + w;
        uniform float* uniform result = out + y * w;
        foreach (x = 1 ... w - 1)
            result[x] = 0.2f * (row[x] + row[x - 1] + row[x + 1] + above[x] + below[x]);
    }
}

export uniform float direct_sum(uniform int n, const uniform float x[])
{
    float sum = 0;
    foreach (i = 0 ... n)
        sum += x[i];
    return reduce_add(sum);
}
