/* LANES neighbouring work-items share one neuron's row. */
__kernel void synaptic_input(int neurons, __global const int *start, __global const int *source,
                             __global const float *weight, __global const float *rate,
                             __global float *current)
{
    __local float partial[LOCAL_SIZE];
    int id = get_local_id(0);
    int neuron = get_global_id(0) / LANES;
    int lane = id % LANES;

    float sum = 0.0f;
    if (neuron < neurons)
        for (int s = start[neuron] + lane; s < start[neuron + 1]; s += LANES)
            sum += weight[s] * rate[source[s]];
    partial[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (lane == 0 && neuron < neurons) {
        for (int other = 1; other < LANES; other++)
            sum += partial[id + other];
        current[neuron] = sum;
    }
}
