#include <stddef.h>
#include <stdint.h>

void exam_agreement(size_t n, size_t q, const uint8_t *ans, const uint8_t *key, int32_t *same)
{
    for (size_t a = 0; a != n; ++a) {
        for (size_t b = 0; b != n; ++b) {
            int32_t count = 0;
            for (size_t k = 0; k != q; ++k) {
                if (ans[k * n + a] == key[k])
                    continue;
                count += ans[k * n + a] == ans[k * n + b];
            }
            same[a * n + b] = count;
        }
    }
}
