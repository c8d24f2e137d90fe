unsigned long kernel(int n, unsigned long seed)
{
    for (int i = 0; i < n; i++) {
        seed = seed * 6364136223846793005ul + 1442695040888963407ul;
        seed ^= seed >> 29;
    }
    return seed;
}
