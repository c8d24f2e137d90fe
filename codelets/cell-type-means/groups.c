#include <string.h>

void group_means(int cells, int genes, int types, const float *expression, const int *type,
                 float *mean, int *members)
{
    memset(members, 0, types * sizeof *members);
    memset(mean, 0, types * genes * sizeof *mean);

    for (int c = 0; c < cells; c++)
        members[type[c]]++;

    /* a type without cells keeps a mean of zero */
    for (int g = 0; g < genes; g++)
        for (int c = 0; c < cells; c++)
            mean[type[c] * genes + g] += expression[c * genes + g] / members[type[c]];
}
