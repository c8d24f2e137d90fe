#define GAP 4

/* The alignment is stored as it is read: site by site, one code for each strain. */
void count_differences(unsigned strains, unsigned sites, const unsigned char *column,
                       unsigned *distance)
{
    for (unsigned a = 0; a < strains; a++) {
        distance[a * strains + a] = 0;
        for (unsigned b = 0; b < a; b++) {
            unsigned count = 0;
            for (unsigned s = 0; s < sites; s++) {
                unsigned char x = column[s * strains + a];
                unsigned char y = column[s * strains + b];
                if (x != GAP && y != GAP && x != y)
                    count++;
            }
            distance[a * strains + b] = count;
            distance[b * strains + a] = count;
        }
    }
}
