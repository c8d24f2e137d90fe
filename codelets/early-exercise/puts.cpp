#include <algorithm>
#include <cmath>

// All options expire in one year. stock and value are work space.
void price_puts(int strikes, int steps, double spot, double rate, double volatility,
                const double* strike, double* stock, double* value, double* price)
{
    const double dt = 1.0 / steps;
    const double up = std::exp(volatility * std::sqrt(dt));
    const double growth = std::exp(rate * dt);
    const double p = (growth - 1.0 / up) / (up - 1.0 / up);

    for (int k = 0; k <= 2 * steps; ++k)
        stock[k] = spot * std::pow(up, k - steps);

    for (int s = 0; s < strikes; ++s) {
        for (int j = 0; j <= steps; ++j)
            value[j] = std::max(strike[s] - stock[2 * j], 0.0);
        for (int t = steps - 1; t >= 0; --t) {
            for (int j = 0; j <= t; ++j) {
                const double hold = (p * value[j + 1] + (1.0 - p) * value[j]) / growth;
                value[j] = std::max(hold, strike[s] - stock[steps - t + 2 * j]);
            }
        }
        price[s] = value[0];
    }
}
