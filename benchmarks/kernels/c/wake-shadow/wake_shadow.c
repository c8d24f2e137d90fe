#include <math.h>

struct farm { int n; const float *x, *y; };

static float deficit(const struct farm *f, int i, float angle)
{
    float sum = 0;
    for (int j = 0; j < f->n; j++) {
        float dx = f->x[i] - f->x[j], dy = f->y[i] - f->y[j];
        float along = dx * cosf(angle) + dy * sinf(angle);
        float across = dy * cosf(angle) - dx * sinf(angle);
        float width = 40 + 0.05f * fabsf(along);
        if (along > 0)
            sum += along / (along + 100) / (1 + across * across / (width * width));
    }
    return sum;
}

void wake_shadow(int n, int nd, const float *x, const float *y, float *loss)
{
    struct farm f = {n, x, y};
    for (int i = 0; i < f.n; i++)
        for (int d = 0; d < nd; d++)
            loss[d * f.n + i] = 1 + deficit(&f, i, 6.2831853f * d / nd);
}
