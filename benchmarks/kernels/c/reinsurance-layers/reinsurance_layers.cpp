#include <algorithm>
#include <vector>

void reinsurance_layers(int years, int events, int layers, const double *loss,
                        const double *attach, const double *limit, double *price)
{
    for (int l = 0; l < layers; l++) {
        std::vector<double> ceded(years, 0.0);
        for (int e = 0; e < events; e++)
            for (int y = 0; y < years; y++)
                ceded[y] += std::min(limit[l], std::max(0.0, loss[y * events + e] - attach[l]));
        price[l] = 0.0;
        for (double c : ceded)
            price[l] += std::min(c, 40 * limit[l]) / static_cast<double>(years);
    }
}
