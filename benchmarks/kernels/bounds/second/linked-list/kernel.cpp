long kernel(unsigned n, int count, unsigned long *pool)
{
    unsigned at = 1;
    for (int i = 0; i < count; i++) {
        unsigned next = (at * 1664525u + 1013904223u) & (n - 1);
        pool[at] = next, at = next;
    }
    pool[at] = n;
    long sum = 0;
    for (int lap = 0; lap < 2; lap++)
        for (unsigned long node = 1; node != n; node = pool[node])
            sum += node;
    return sum;
}
