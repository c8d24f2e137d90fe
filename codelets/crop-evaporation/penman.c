#include <math.h>

/* In kPa, for a temperature in Celsius. */
static inline float saturation_pressure(float t)
{
    return 0.6108 * exp(17.27 * t / (t + 237.3));
}

void reference_et(int sites, float pressure, const float *temp, const float *humidity,
                  const float *wind, const float *radiation, float *et)
{
    for (int i = 0; i < sites; i++) {
        float psychro = 0.000665 * pressure;
        float es = saturation_pressure(temp[i]);
        float deficit = es * (1.0 - humidity[i] / 100.0);
        float slope = 4098.0 * es / pow(temp[i] + 237.3, 2);
        float drying = psychro * 900.0 / (temp[i] + 273.0) * wind[i] * deficit;
        et[i] = (0.408 * slope * radiation[i] + drying)
              / (slope + psychro * (1.0 + 0.34 * wind[i]));
    }
}
