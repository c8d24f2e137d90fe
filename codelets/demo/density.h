void density(int samples, int points, double bandwidth, const double *sample, const double *grid,
             double *estimate);
