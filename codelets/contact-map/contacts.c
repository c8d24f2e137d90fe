/* A contact between bins i and j may have been counted on either side of the diagonal. */
void symmetrize(int bins, float *map, int stride, const float *coverage)
{
    int i, j;
    float both;

    for (i = 0; i < bins; i++) {
        for (j = 0; j < i; j++) {
            both = (map[i*stride + j] + map[j*stride + i]) / (coverage[i] * coverage[j]);
            map[i*stride + j] = both;
            map[j*stride + i] = both;
        }
        map[i*stride + i] /= coverage[i] * coverage[i];
    }
}
