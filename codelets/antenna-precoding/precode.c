/* Real and imaginary parts are kept apart; ldw and lds are the allocated row lengths. */
void precode(long antennas, long users, long symbols, const float *wr, const float *wi, long ldw,
             const float *sr, const float *si, long lds, float *xr, float *xi)
{
    long a, s, u;

    for (a = 0; a < antennas; a++) {
        for (s = 0; s < symbols; s++) {
            xr[a*symbols + s] = 0;
            xi[a*symbols + s] = 0;
            for (u = 0; u < users; u++) {
                xr[a*symbols + s] += wr[a*ldw + u] * sr[u*lds + s] - wi[a*ldw + u] * si[u*lds + s];
                xi[a*symbols + s] += wr[a*ldw + u] * si[u*lds + s] + wi[a*ldw + u] * sr[u*lds + s];
            }
        }
    }
}
