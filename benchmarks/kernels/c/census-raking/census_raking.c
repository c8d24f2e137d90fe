#define SWEEPS 6

void census_raking(int R, int C, double *w, double *rt, double *ct)
{
	int it, i, j;
	double s;

	for (it = 0; it < SWEEPS; it++) {
		/* rows */
		for (i = 0; i < R; i++) {
			s = 0.;
			for (j = 0; j < C; j++) s += w[i*C+j];
			for (j = 0; j < C; j++) w[i*C+j] *= rt[i]/s;
		}
		/* columns */
		for (j = 0; j < C; j++) {
			s = 0.;
			for (i = 0; i < R; i++) s += w[i*C+j];
			for (i = 0; i < R; i++) w[i*C+j] *= ct[j]/s;
		}
	}
}
