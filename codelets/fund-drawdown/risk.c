#include <math.h>

void fund_risk(long days, long funds, double returns[days][funds], double drawdown[funds],
               double downside[funds])
{
    for (long f = 0; f < funds; f++) {
        double value = 1.0, peak = 1.0, worst = 0.0, losses = 0.0;
        for (long d = 0; d < days; d++) {
            double r = returns[d][f];
            value *= 1.0 + r;
            if (value > peak)
                peak = value;
            if (1.0 - value / peak > worst)
                worst = 1.0 - value / peak;
            if (r < 0.0)
                losses += pow(r, 2);
        }
        drawdown[f] = worst;
        downside[f] = sqrt(252.0 * losses / days); // 252 trading days a year
    }
}
