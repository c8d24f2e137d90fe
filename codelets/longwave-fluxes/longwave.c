typedef double real;

#define SIGMA 5.670374e-8
#define AT(k, c) ((k) * columns + (c))

static inline real blackbody(real t) { return SIGMA * t * t * t * t; }

/* Level 0 is the top of the atmosphere; layer k lies between levels k and k + 1. */
void longwave(int columns, int layers, const real *emissivity, const real *temp,
              const real *ground, real *down, real *up)
{
    for (int c = 0; c < columns; c++) {
        down[AT(0, c)] = 0.0;
        for (int k = 0; k < layers; k++) {
            real e = emissivity[AT(k, c)];
            down[AT(k + 1, c)] = (1.0 - e) * down[AT(k, c)] + e * blackbody(temp[AT(k, c)]);
        }
        up[AT(layers, c)] = 0.97 * blackbody(ground[c]) + 0.03 * down[AT(layers, c)];
        for (int k = layers - 1; k >= 0; k--) {
            real e = emissivity[AT(k, c)];
            up[AT(k, c)] = (1.0 - e) * up[AT(k + 1, c)] + e * blackbody(temp[AT(k, c)]);
        }
    }
}
