#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define AT(r, c) ((r) + (c) * rows) /* column-major, as MATLAB hands it over */

/* A seam moves at most one column sideways from each row to the next. */
void seam_costs(int rows, int cols, const unsigned char *energy, int *cost)
{
    int r, c;

    for (c = 0; c < cols; c++)
        cost[AT(0, c)] = energy[AT(0, c)];

    for (r = 1; r < rows; r++) {
        for (c = 0; c < cols; c++) {
            int best = cost[AT(r - 1, c)];
            if (c > 0)
                best = MIN(best, cost[AT(r - 1, c - 1)]);
            if (c < cols - 1)
                best = MIN(best, cost[AT(r - 1, c + 1)]);
            cost[AT(r, c)] = energy[AT(r, c)] + best;
        }
    }
}
