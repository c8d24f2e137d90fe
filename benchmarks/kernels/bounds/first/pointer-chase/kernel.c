unsigned kernel(unsigned n, int steps, const unsigned *next)
{
    unsigned at = 0;
    for (int i = 0; i < steps; i++)
        at = (at * 1664525u + next[at] + i) & (n - 1);
    return at;
}
