/* Nests that the rewrites improve, in the styles that guards must follow. */

double scale = 2;
static double x[300][300], y[300][300], z[300][300];

void flat(int n, int m, double *a, double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void by_rows(int n, double **a, double **b, double **c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i][j] += a[i][k] * b[k][j];
}

void by_triangle(int n, double **c, double *a)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j <= i; j++)
                c[i][j] += a[k * n + j] * a[k * n + i];
}

void rows(int n, int m, double *a, double *b, double *c)
{
    double *u[300], *v[300], *w[300];
    for (int i = 0; i < n; i++) {
        u[i] = a + i * n;
        v[i] = b + i * n;
        w[i] = c + i * n;
    }
    by_rows(n, u, v, w);
    if (m == 290)
        by_triangle(n, w, a);
}

struct all {
    int n;
    double *a, *b, *c;
};

void by_fields(struct all *s)
{
    for (int i = 0; i < s->n; i++)
        for (int j = 0; j < s->n; j++)
            for (int k = 0; k < s->n; k++)
                s->c[i * s->n + j] +=
                    s->a[i * s->n + k] * s->b[k * s->n + j];
}

void fields(int n, int m, double *a, double *b, double *c)
{
    struct all s = {n, a, b, c};
    by_fields(&s);
}

static double dot(const double *u, const double *v, int n)
{
    double sum = 0;
    for (int k = 0; k < n; k++)
        sum += u[k] * v[k * n];
    return sum;
}

void helper(int n, int m, double *a, double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            c[i * n + j] = dot(a + i * n, b + j, n);
}

void walking(int n, int m, double *a, double *b, double *c)
{
    double *p = c;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            const double *u = a + i * n, *v = b + j;
            double sum = 0;
            for (int k = 0; k < n; k++, v += n)
                sum += *u++ * *v;
            *p++ = sum;
        }
}

void edges(int n, int m, double *a, double *b, double *c)
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += (j > 0 ? a[i * n + j - 1] : 0) + a[i * n + (j + 1) % n]
                                + b[k * n + j];
}

void strided(int n, int m, double *a, double *b, double *c)
{
    for (int k = 0; k < n; k++)
        for (int j = 0; j < m; j++)
            for (int i = 1; i < n - 1; i++)
                c[i * n + j] += c[(i - 1) * n + j];
}

void by_index(int n, const int *row, double *a, double *c)
{
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                c[row[i] * n + j] += a[i * n + j];
}

void gathered(int n, int m, double *a, double *b, double *c)
{
    int row[300] = {0};
    for (int i = 0; i < n; i++)
        row[i] = i * m % n;
    by_index(n, row, a, c);
}

void scaled(int n, int m, double *a, double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += scale * b[k * n + j];
}

void restricted(int n, double *restrict a, double *restrict b, double *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

void in_globals(int n)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                z[i][j] += x[i][k] * y[k][j];
}

void unbounded(int n, int m, double *a, double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[(int)b[i] * n + k] * a[k * n + j];
}

void kernel(int n, int m, double *a, double *b, double *c)
{
    flat(n, m, a, b, c);
    rows(n, m, a, b, c);
    fields(n, m, a, b, c);
    helper(n, m, a, b, c);
    walking(n, m, a, b, c);
    edges(n, m, a, b, c);
    strided(n, m, a, b, c);
    gathered(n, m, a, b, c);
    scaled(n, m, a, b, c);
    unbounded(n, m, a, b, c);
    restricted(n, a, b, c);
    in_globals(n);
}
