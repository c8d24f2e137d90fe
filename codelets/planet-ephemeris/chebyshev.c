/* The series holds from day start to day start + span. */
void evaluate_series(int times, int terms, double start, double span, const double *coeff,
                     const double *day, double *position)
{
    int axis, t, k;
    double x, b0, b1, b2;

    for (axis = 0; axis < 3; axis++) {
        for (t = 0; t < times; t++) {
            x = 2.0 * (day[t] - start) / span - 1.0;
            b1 = b2 = 0.0;
            for (k = terms - 1; k >= 1; k--) {
                b0 = coeff[axis * terms + k] + 2.0 * x * b1 - b2;
                b2 = b1;
                b1 = b0;
            }
            position[axis * times + t] = coeff[axis * terms] + x * b1 - b2;
        }
    }
}
