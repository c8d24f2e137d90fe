// The textbook kernels, as peers: one thread a row, on values that are stored column by column.
template <class real>
__global__ void dia(const real *__restrict__ x, real *__restrict__ y, int rows, int width,
                    long long height, const real *__restrict__ values,
                    const int *__restrict__ offsets)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    real sum = 0;
    for (int d = 0; d < width; d++) {
        int column = row + offsets[d];
        if (column >= 0 && column < rows)
            sum += values[d * height + row] * x[column];
    }
    y[row] = sum;
}

template <class real>
__global__ void ell(const real *__restrict__ x, real *__restrict__ y, int rows, int width,
                    long long height, const real *__restrict__ values,
                    const int *__restrict__ indices)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    real sum = 0;
    for (int k = 0; k < width; k++)
        sum += values[k * height + row] * x[indices[k * height + row]];
    y[row] = sum;
}
