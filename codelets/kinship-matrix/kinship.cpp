namespace genetics {

// dosage holds one row for each marker: the expected count of its minor allele in every animal.
void kinship(int animals, int markers, const double* dosage, const double* frequency,
             double* related)
{
    double scale = 0.0;
    for (int m = 0; m < markers; ++m)
        scale += 2.0 * frequency[m] * (1.0 - frequency[m]);

    for (int a = 0; a < animals; ++a) {
        for (int b = 0; b <= a; ++b) {
            double shared = 0.0;
            for (int m = 0; m < markers; ++m) {
                const double expected = 2.0 * frequency[m];
                shared += (dosage[m * animals + a] - expected) * (dosage[m * animals + b] - expected);
            }
            related[a * animals + b] = shared / scale;
            related[b * animals + a] = shared / scale;
        }
    }
}

}  // namespace genetics
