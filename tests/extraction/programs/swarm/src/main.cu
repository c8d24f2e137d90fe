#include <vector>

#include "swarm.cuh"

int main()
{
    const int count = 1 << 16, halo = 4;
    std::vector<float> numbers(2 * count);
    std::vector<int> kinds(count);
    std::vector<double> padded(count + 2 * halo);
    for (int i = 0; i < count; i++)
        numbers[i] = i % 17, numbers[count + i] = i % 5, kinds[i] = i % 4;
    for (size_t i = 0; i < padded.size(); i++)
        padded[i] = 1 + i * 31 % 23;

    char *pool;
    float *sums;
    double *values, *blurred;
    check(cudaMalloc(&pool, 12 * count));
    check(cudaMalloc(&sums, 4 * count / THREADS));
    check(cudaMalloc(&values, 8 * padded.size()));
    check(cudaMallocManaged(&blurred, 8 * count));
    check(cudaMemcpy(pool, numbers.data(), 8 * count, cudaMemcpyHostToDevice));
    check(cudaMemcpy(pool + 8 * count, kinds.data(), 4 * count, cudaMemcpyHostToDevice));
    check(cudaMemcpy(values, padded.data(), 8 * padded.size(), cudaMemcpyHostToDevice));

    advance({count, (float *)pool, (float *)pool + count, (int *)pool + 2 * count}, sums);
    field::blur<double, halo, field::Edge::clear><<<count / 32, 32>>>(values + halo, blurred, count);
    check(cudaDeviceSynchronize());
    printf("%g\n", blurred[9]);
}
