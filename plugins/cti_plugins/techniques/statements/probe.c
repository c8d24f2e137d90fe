/* Shows whether a compiler reaches the vector math library, and links with it. */
#include <math.h>

double values[1024];

int main(void)
{
    for (int i = 0; i < 1024; i++)
        values[i] = exp(values[i]);
    return 0;
}
