#include <limits.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

void cheapest_fares(int no, int nh, int nd, const int *to_hub, const int *from_hub, int *fare)
{
    for (int o = 0; o < no; o++) {
        for (int d = 0; d < nd; d++) {
            fare[o*nd + d] = INT_MAX;
            for (int h = 0; h < nh; h++) {
                int via = to_hub[o*nh + h] + from_hub[h*nd + d];
                fare[o*nd + d] = MIN(fare[o*nd + d], via);
            }
        }
    }
}
