#include <math.h>

/* Grade in per cent. The border of the raster is left alone. */
void steepness(long nrow, long ncol, float spacing, const float *dem, float *grade)
{
   long i, j;
   float east, north;

   for (j = 1; j < ncol-1; j++) {
      for (i = 1; i < nrow-1; i++) {
         east  = (dem[i*ncol + j+1] - dem[i*ncol + j-1]) / (2*spacing);
         north = (dem[(i-1)*ncol + j] - dem[(i+1)*ncol + j]) / (2*spacing);
         grade[i*ncol + j] = 100 * sqrtf(east*east + north*north);
      }
   }
}
