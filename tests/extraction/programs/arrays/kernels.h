void column_sums(int n, const double *image, double *sums);
double energy(long count, const double *values);
void report(double total);
