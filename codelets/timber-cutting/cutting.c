/* An unbounded knapsack: best[l - length[p]] may already include pieces of product p. */
void best_cuts(int longest, int products, const int *length, const int *price, int *best)
{
    for (int l = 0; l <= longest; l++)
        best[l] = 0;

    for (int p = 0; p < products; p++) {
        for (int l = length[p]; l <= longest; l++) {
            int with = best[l - length[p]] + price[p];
            best[l] = with > best[l] ? with : best[l];
        }
    }
}
