#include <math.h>
#include <stddef.h>

/* celsius has one record for each day, with a reading from every station. */
void station_climate(size_t days, size_t stations, double base, const double *celsius,
                     double *mean, double *degree_days)
{
    for (size_t s = 0; s < stations; s++) {
        double total = 0.0, heating = 0.0;
        for (size_t d = 0; d < days; d++) {
            double t = celsius[d * stations + s];
            total += t;
            heating += 0.5 * (base - t + fabs(base - t));
        }
        mean[s] = total / days;
        degree_days[s] = heating;
    }
}
