#define NDOF 24 /* degrees of freedom of an element */
#define NSTR 6  /* strain components */
#define NGP 5   /* integration points */

void element_matrices(int elements, double B[][NGP][NSTR][NDOF], double D[NSTR][NSTR],
                      double weight[][NGP], double ke[][NDOF][NDOF])
{
    int e, g, i, j, p, q;

    for (e = 0; e < elements; e++) {
        for (i = 0; i < NDOF; i++) {
            for (j = 0; j < NDOF; j++) {
                ke[e][i][j] = 0.0;
                for (g = 0; g < NGP; g++)
                    for (p = 0; p < NSTR; p++)
                        for (q = 0; q < NSTR; q++)
                            ke[e][i][j] += weight[e][g] * B[e][g][p][i] * D[p][q] * B[e][g][q][j];
            }
        }
    }
}
