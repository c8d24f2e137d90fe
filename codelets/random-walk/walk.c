/* Every page has the same number of links; choice holds the dice, thrown beforehand. */
void walk_graph(int links, long steps, const int *target, const unsigned char *choice, int *trail)
{
    int page = 0;

    for (long s = 0; s < steps; s++) {
        page = target[page * links + choice[s]];
        trail[s] = page;
    }
}
