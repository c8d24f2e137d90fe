#include <math.h>

#define RADIANS(degrees) ((degrees) * M_PI / 180.0)

/* Speeds are in degrees an hour, lags in degrees, and step in hours. */
void predict_tides(int ports, int times, int waves, double step, const double *speed,
                   const double *amplitude, const double *lag, const double *datum, double *height)
{
    for (int p = 0; p < ports; p++) {
        for (int t = 0; t < times; t++) {
            double h = datum[p];
            for (int w = 0; w < waves; w++) {
                double angle = speed[w] * t * step - lag[p * waves + w];
                h += amplitude[p * waves + w] * cos(RADIANS(angle));
            }
            height[p * times + t] = h;
        }
    }
}
