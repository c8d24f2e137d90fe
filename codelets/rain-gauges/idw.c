#include <math.h>

struct network {
    int count;
    const double *east, *north, *reading;
};

static double estimate(const struct network *net, double x, double y)
{
    double top = 0.0, bottom = 0.0;
    for (int g = 0; g < net->count; g++) {
        /* 0.01 keeps the weight finite on top of a gauge */
        double d = sqrt(pow(x - net->east[g], 2) + pow(y - net->north[g], 2) + 0.01);
        double w = 1.0 / (d * d * d);
        top += w * net->reading[g];
        bottom += w;
    }
    return top / bottom;
}

void interpolate_rain(int gauges, int rows, int cols, double cell, const double *east,
                      const double *north, const double *reading, double *map)
{
    struct network net = {.count = gauges, .east = east, .north = north, .reading = reading};

    for (int r = 0; r < rows; r++)
        for (int c = 0; c < cols; c++)
            map[r * cols + c] = estimate(&net, (c + 0.5) * cell, (r + 0.5) * cell);
}
