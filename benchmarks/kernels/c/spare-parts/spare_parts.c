/*
 * Each part is packed at most once, so the allowance counts down.
 */
void spare_parts(unsigned items, unsigned cap, const unsigned *mass, const int *worth, int *best)
{
    unsigned i, w;

    for (w = 0; w <= cap; w++)
        best[w] = 0;

    for (i = items; i-- > 0;) {
        for (w = cap; w > 0; w--) {
            if (mass[i] <= w && best[w - mass[i]] + worth[i] > best[w])
                best[w] = best[w - mass[i]] + worth[i];
        }
    }
}
