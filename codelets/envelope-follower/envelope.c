#include <math.h>

/* Returns the last level. Each sample needs the one before it. */
double follow_envelope(int samples, double attack, double release, const double *audio,
                       double *envelope)
{
    double level = 0.0;

    for (int n = 0; n < samples; n++) {
        double gap = fabs(audio[n]) - level;
        if (gap > 0.0)
            level += attack * gap;
        else
            level += release * gap;
        envelope[n] = level;
    }
    return level;
}
