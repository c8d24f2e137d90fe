static unsigned mixed(unsigned key)
{
    key *= 2654435761u;
    return (key ^ key >> 15) * 2246822519u >> 7;
}

double kernel(unsigned n, int count, const double *table)
{
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += table[mixed(i) & (n - 1)];
    return sum;
}
