#include <math.h>

void fish_cohorts(int ns, int na, int ny, double **n, double **sel, double *effort, double **landed)
{
  for (int y = 0; y < ny; y++)
  {
    for (int s = 0; s < ns; s++)
    {
      landed[s][y] = 0;
      for (int a = na - 1; a > 0; a--)
      {
        double f = effort[y] * sel[s][a - 1];
        landed[s][y] += n[s][a - 1] * f / (f + 0.2) * (1 - exp(-f - 0.2));
        n[s][a] = n[s][a - 1] * exp(-(f + 0.2));
      }
      n[s][0] = 1.0; /* recruits */
    }
  }
}
