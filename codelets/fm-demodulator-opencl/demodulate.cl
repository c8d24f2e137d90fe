__kernel void demodulate(int samples, float gain, __global const float *in_phase,
                         __global const float *quadrature, __global float *audio)
{
    int n = get_global_id(0);
    if (n < samples) {
        /* The next sample times the conjugate of this one. */
        float re = in_phase[n + 1] * in_phase[n] + quadrature[n + 1] * quadrature[n];
        float im = quadrature[n + 1] * in_phase[n] - in_phase[n + 1] * quadrature[n];
        audio[n] = gain * atan2(im, re);
    }
}
