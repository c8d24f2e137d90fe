#include <cmath>

void habitat_dissimilarity(int sites, int taxa, const double* a, double* d)
{
    auto cover = [&](int site, int taxon) { return a[taxon * sites + site]; };
    for (int i = 0; i < sites; ++i) {
        for (int j = 0; j < sites; ++j) {
            double apart{0.0}, both{0.0};
            for (int k = 0; k < taxa; ++k) {
                apart += std::abs(cover(i, k) - cover(j, k));
                both += cover(i, k) + cover(j, k);
            }
            d[i * sites + j] = apart / both;
        }
    }
}
