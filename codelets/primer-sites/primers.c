/* first is -1 for a primer that binds nowhere. */
void find_primers(int length, int primers, int size, int allowed, const signed char *genome,
                  const signed char *primer, int *hits, int *first)
{
    for (int p = 0; p < primers; p++) {
        hits[p] = 0;
        first[p] = -1;
        for (int at = 0; at + size <= length; at++) {
            int wrong = 0;
            for (int k = 0; k < size; k++) {
                if (genome[at + k] != primer[p * size + k])
                    wrong++;
                if (wrong > allowed)
                    break;
            }
            if (wrong <= allowed) {
                if (hits[p] == 0)
                    first[p] = at;
                hits[p]++;
            }
        }
    }
}
