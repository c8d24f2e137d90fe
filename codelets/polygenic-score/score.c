#include <stddef.h>
#include <stdint.h>

/* A dosage is 0, 1 or 2 copies of the allele. Effects are in thousandths. */
void score_people(int people, int variants, const uint8_t *restrict dosage,
                  const int16_t *restrict effect, int32_t *restrict score)
{
    for (int p = 0; p < people; p++) {
        const uint8_t *row = dosage + (size_t)p * variants;
        int32_t total = 0;
        for (int v = 0; v < variants; v++)
            total += (int16_t)row[v] * effect[v];
        score[p] = total;
    }
}
