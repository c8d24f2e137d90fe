#include <stdint.h>

typedef struct {
    int rows, cols;
    int8_t *data;
} qmatrix;

static inline int8_t saturate(int32_t v)
{
    if (v > 127) return 127;
    if (v < -128) return -128;
    return (int8_t)v;
}

static void qlinear(const qmatrix *x, const qmatrix *w, const int32_t *bias, int zero, qmatrix *y)
{
    for (int i = 0; i < x->rows; i++) {
        for (int j = 0; j < w->cols; j++) {
            int32_t acc = bias[j];
            for (int k = 0; k < x->cols; k++)
                acc += (x->data[i * x->cols + k] - zero) * w->data[k * w->cols + j];
            y->data[i * y->cols + j] = saturate(acc / 1024); // the output scale
        }
    }
}

void project(int tokens, int width, int outputs, int zero_point, int8_t *x, int8_t *w,
             const int32_t *bias, int8_t *y)
{
    qmatrix in = {tokens, width, x};
    qmatrix weights = {width, outputs, w};
    qmatrix out = {tokens, outputs, y};
    qlinear(&in, &weights, bias, zero_point, &out);
}
