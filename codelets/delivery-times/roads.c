/* An improvement is used at once by the roads after it. Returns how many there were. */
int relax_roads(int roads, int rounds, const int *from, const int *to, const int *minutes, int *eta)
{
    int improved = 0;

    for (int round = 0; round < rounds; round++) {
        for (int r = 0; r < roads; r++) {
            int arrival = eta[from[r]] + minutes[r];
            if (arrival < eta[to[r]]) {
                eta[to[r]] = arrival;
                improved++;
            }
        }
    }
    return improved;
}
