#include <math.h>

/* The normalized difference of the YIN method: it dips at the pitch period. */
void difference_function(int frames, int length, int lags, double **frame, double **d)
{
    for (int f = 0; f < frames; f++) {
        double running = 0.0;
        d[f][0] = 1.0;
        for (int lag = 1; lag < lags; lag++) {
            d[f][lag] = 0.0;
            for (int t = 0; t + lag < length; t++)
                d[f][lag] += pow(frame[f][t] - frame[f][t + lag], 2);
            running += d[f][lag];
            d[f][lag] *= lag / running;
        }
    }
}
