__kernel void probe(__global int *x) { x[0] = 1; }
