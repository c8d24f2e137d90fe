/* rate[a][b] is the share of region a that moves to region b in unit time. */
void migrate(int regions, double dt, double **rate, const double *now, double *next)
{
    for (int here = 0; here < regions; here++) {
        double leaving = 0.0;
        for (int there = 0; there < regions; there++)
            leaving += rate[here][there];
        next[here] = now[here] * (1.0 - dt * leaving);
    }

    for (int here = 0; here < regions; here++)
        for (int there = 0; there < regions; there++)
            next[here] += dt * now[there] * rate[there][here];
}
