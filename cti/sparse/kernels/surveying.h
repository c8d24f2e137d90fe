/* What a matrix is like, before any other format is allocated. */

#define LONGEST_RUN 6

/* Bit n, from 2 to LONGEST_RUN, says that the rows do not come in runs of n columns. */
enum sign { DISORDERED = 1, OUTSIDE = 2, ASYMMETRIC = 2 << LONGEST_RUN, NUMBERS = 4 << LONGEST_RUN };

struct totals {
    unsigned long long pattern;
    double squared_lengths, empty_rows;
    int above, below; /* How far from the main diagonal entries lie, on each side; 0 or more. */
    unsigned signs, unused;
};

struct findings {
    struct totals *totals;
    position slice_height;
    int *slice_widths;
    unsigned char *diagonals; /* A flag for each, from the bottom left corner. */
};

INLINE unsigned long long scrambled(unsigned long long bits)
{
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15ull + 1;
    return bits ^ bits >> 29;
}

/* Bit n is set unless n divides the number. */
INLINE unsigned non_divisors(unsigned number)
{
    unsigned bits = 0;
    for (int n = 2; n <= LONGEST_RUN; n++)
        bits |= (number % n != 0) << n;
    return bits;
}

INLINE void survey_rows(struct matrix m, struct findings f)
{
    double squares = 0, empty = 0;
    unsigned signs = 0;
    EACH(row, m.rows) {
        position length = (position)m.starts[row + 1] - m.starts[row];
        squares += (double)length * length, empty += !length;
        signs |= length < 0 ? OUTSIDE : non_divisors(length);
        lift(f.slice_widths + (unsigned)row / (unsigned)f.slice_height, length);
    }
    if (squares)
        add(&f.totals->squared_lengths, squares);
    if (empty)
        add(&f.totals->empty_rows, empty);
    mark(&f.totals->signs, signs);
}

INLINE int has_entry(struct matrix m, position row, position column, real value)
{
    position first = m.starts[row], count = m.starts[row + 1] - first;
    position k = first + last_within(m.indices + first, count, 0, column);
    return count && m.indices[k] == column && m.values[k] == value;
}

INLINE void survey_entries(struct matrix m, struct findings f)
{
    unsigned long long pattern = 0;
    unsigned signs = m.rows == m.columns ? 0 : ASYMMETRIC;
    position above = 0, below = 0;
    EACH_ENTRY(m, row, k) {
        position column = m.indices[k], n = k - m.starts[row];
        if (column < 0 || column >= m.columns) {
            signs |= OUTSIDE;
            continue;
        }
        position step = n ? column - m.indices[k - 1] : 1;
        signs |= (step <= 0 ? DISORDERED : 0) | (step != 1 ? non_divisors(n) : 0);
        signs |= m.values[k] != 0 && m.values[k] * 0 == 0 ? NUMBERS : 0;
        if (!(signs & ASYMMETRIC) && !has_entry(m, column, row, m.values[k]))
            signs |= ASYMMETRIC;
        above = most(above, column - row), below = most(below, row - column);
        pattern += scrambled(row << 32 | column);
        if (!f.diagonals[column - row + m.rows])
            f.diagonals[column - row + m.rows] = 1;
    }
    if (pattern)
        mix(&f.totals->pattern, pattern);
    lift(&f.totals->above, above), lift(&f.totals->below, below);
    mark(&f.totals->signs, signs);
}
