/* Demand is in purchasers' prices, so the tariff is taken out first. */
__kernel void embodied(int sectors, int regions, int goods, __global const float *intensity,
                       __global const float *requirement, __global const float *demand,
                       __global const float *tariff, __global float *emission)
{
    const int region = get_global_id(0);
    const int sector = get_global_id(1);

    if (region < regions && sector < sectors) {
        float output = 0.0f;
        for (int g = 0; g < goods; g++)
            output += requirement[sector * goods + g] * (1.0f - tariff[g]) * demand[g * regions + region];
        emission[sector * regions + region] = intensity[sector] * output;
    }
}
