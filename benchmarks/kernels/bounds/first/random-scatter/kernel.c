void kernel(unsigned n, int count, unsigned long *table)
{
    unsigned long state = 1;
    for (int i = 0; i < count; i++) {
        state = state * 6364136223846793005ul + 1;
        table[state >> 35 & (n - 1)] ^= state;
    }
}
