// Slot s of every junction is stored together. An unused slot has zero conductance.
void netInflow(int junctions, int degree, const int* neighbour, const double* conductance,
               const double* pressure, double* inflow)
{
    for (int j = 0; j < junctions; ++j) {
        inflow[j] = 0.0;
        for (int s = 0; s < degree; ++s) {
            const int pipe = s * junctions + j;
            inflow[j] += conductance[pipe] * (pressure[neighbour[pipe]] - pressure[j]);
        }
    }
}
