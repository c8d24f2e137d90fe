/* Checking a product where it is: a large one takes longer to fetch than to compute 100 times. */

struct exam {
    real *x, *y;
    double *expected, *magnitudes; /* For each row, the sum of its terms and of their sizes. */
    int *last_wrong_row;           /* Counted from 1. */
    double tolerance, smallest, largest;
};

/* No element is near zero, so that each entry counts. */
INLINE void draw(struct matrix m, struct exam e)
{
    EACH(column, m.columns) {
        unsigned long long bits = scrambled(column);
        e.x[column] = (bits & 1 ? 1 : -1) * (0.5 + (bits >> 11) * 0x1p-54);
    }
}

INLINE void expect(struct matrix m, struct exam e)
{
    double sum = 0, size = 0;
    EACH_ENTRY(m, row, k) {
        double term = (double)m.values[k] * e.x[m.indices[k]];
        sum += term, size += term < 0 ? -term : term;
        if (k + 1 == end || k + 1 == m.starts[row + 1])
            add(e.expected + row, sum), add(e.magnitudes + row, size), sum = size = 0;
    }
}

/* A row that may overflow, or holds a NaN, proves nothing. What was compared is then spoiled, so
   that the next kernel has to write all of y again. */
INLINE void compare(struct matrix m, struct exam e)
{
    EACH(row, m.rows) {
        double error = e.y[row] - e.expected[row], limit = e.tolerance * e.magnitudes[row] + e.smallest;
        if (e.magnitudes[row] < e.largest && !(error <= limit && -error <= limit))
            lift(e.last_wrong_row, row + 1);
        e.y[row] = (real)e.largest * 4;
    }
}
