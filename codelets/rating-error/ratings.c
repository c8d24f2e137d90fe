#include <stddef.h>
#include <stdint.h>

void rating_error(size_t ratings, size_t factors, const int32_t *user, const int32_t *item,
                  const float *stars, const float *taste, const float *trait, float *error)
{
    for (size_t r = 0; r < ratings; r++) {
        const float *u = taste + user[r] * factors;
        const float *v = trait + item[r] * factors;
        float predicted = 0.0f;
        for (size_t f = 0; f < factors; f++)
            predicted += u[f] * v[f];
        error[r] = stars[r] - predicted;
    }
}
