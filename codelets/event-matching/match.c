/* tick is sorted, and no event comes before the first. */
static int last_before(const int *tick, int count, int stamp)
{
    int first = 0;
    while (count > 1) {
        int half = count / 2;
        first = tick[first + half] <= stamp ? first + half : first;
        count -= half;
    }
    return first;
}

void match_events(int ticks, int events, const int *tick, const int *stamp, int *before)
{
    for (int e = 0; e < events; e++)
        before[e] = last_before(tick, ticks, stamp[e]);
}
