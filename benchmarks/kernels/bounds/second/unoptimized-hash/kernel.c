unsigned kernel(int n, int rounds, const unsigned char *text)
{
    unsigned hash = 1;
    for (int r = 0; r < rounds; r++)
        for (int i = 0; i < n; i++)
            hash = ((hash ^ text[i]) * 16777619u + 7) % 1000003u;
    return hash;
}
