#include <mpi.h>
#include <stdio.h>

enum { CELLS = 200000 };

static void diffuse(int rank, double *heat)
{
    for (int i = 1; i < CELLS - 1; i++)
        heat[i] = 0.3 * (heat[i - 1] + heat[i + 1]) + rank;
}

static double exchange(double own)
{
    double sum;
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int count, char **words)
{
    static double heat[CELLS];
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 600; step++) {
        diffuse(rank, heat);
        heat[0] = 0.1 * exchange(heat[1]) + step;
    }
    printf("rank %d: %g\n", rank, heat[9]);
    return MPI_Finalize();
}
