void kernel(unsigned n, int count, const float *tree, const float *key, unsigned *leaf)
{
    unsigned last = 0;
    for (int i = 0; i < count; i++) {
        unsigned node = 1024 + (last * 31 + i) % 1024;
        while (node < n)
            node = 2 * node + (tree[node] < key[i]);
        leaf[i] = last = node;
    }
}
