/* A kernel density estimate with heavy tails. */
__kernel void visit_density(int sites, int fixes, float bandwidth, __global float *site_x,
                            __global float *site_y, __global float *fix_x, __global float *fix_y,
                            __global float *density)
{
    int s = get_global_id(0);
    if (s < sites) {
        density[s] = 0.0f;
        for (int f = 0; f < fixes; f++) {
            float dx = site_x[s] - fix_x[f];
            float dy = site_y[s] - fix_y[f];
            float q = 1.0f + (dx * dx + dy * dy) / (bandwidth * bandwidth);
            density[s] += 1.0f / (q * q);
        }
        density[s] /= M_PI_F * bandwidth * bandwidth * fixes;
    }
}
