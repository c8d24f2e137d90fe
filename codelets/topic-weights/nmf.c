/* The update that lowers the Kullback-Leibler divergence between V and W H. */
void update_topics(int docs, int words, int topics, double *counts, double *mixture,
                   double *weights, double *work)
{
    double *V[docs], *W[docs], *R[docs], *H[topics];
    int d, w, t;

    for (d = 0; d < docs; d++) {
        V[d] = counts + d * words;
        R[d] = work + d * words;
        W[d] = mixture + d * topics;
    }
    for (t = 0; t < topics; t++)
        H[t] = weights + t * words;

    for (d = 0; d < docs; d++)
        for (w = 0; w < words; w++) {
            double model = 1e-12;
            for (t = 0; t < topics; t++)
                model += W[d][t] * H[t][w];
            R[d][w] = V[d][w] / model;
        }

    for (t = 0; t < topics; t++)
        for (w = 0; w < words; w++) {
            double top = 0, bottom = 0;
            for (d = 0; d < docs; d++) {
                top += W[d][t] * R[d][w];
                bottom += W[d][t];
            }
            H[t][w] *= top / bottom;
        }
}
