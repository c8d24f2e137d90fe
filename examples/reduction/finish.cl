// What the application does on the host. Its total can be compared, where partial sums cannot.
__kernel void finish(int n, __global const float *partial, __global float *total)
{
    float sum = 0;
    for (int group = 0; group * GROUP < n; group++)
        sum += partial[group];
    *total = sum;
}
