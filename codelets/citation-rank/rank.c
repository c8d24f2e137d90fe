/* The citations of paper p are entries first[p] to first[p + 1] - 1. */
void rank_step(int papers, double damping, const int *first, const int *citer,
               const double *share, const double *rank, double *next)
{
    for (int p = 0; p < papers; p++) {
        double received = 0.0;
        for (int e = first[p]; e < first[p + 1]; e++)
            received += share[e] * rank[citer[e]];
        next[p] = (1.0 - damping) / papers + damping * received;
    }
}
