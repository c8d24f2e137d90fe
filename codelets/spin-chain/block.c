/* grown(c, d) = sum over a, b, s of bra(a, s, c) left(a, b) ket(b, s, d), in two stages. */
void grow_block(int bond, int spin, double left[bond][bond], double ket[bond][spin][bond],
                double bra[bond][spin][bond], double half[bond][spin][bond],
                double grown[bond][bond])
{
    for (int a = 0; a < bond; a++)
        for (int d = 0; d < bond; d++)
            for (int s = 0; s < spin; s++) {
                double sum = 0.0;
                for (int b = 0; b < bond; b++)
                    sum += left[a][b] * ket[b][s][d];
                half[a][s][d] = sum;
            }

    for (int c = 0; c < bond; c++)
        for (int d = 0; d < bond; d++) {
            double sum = 0.0;
            for (int s = 0; s < spin; s++)
                for (int a = 0; a < bond; a++)
                    sum += bra[a][s][c] * half[a][s][d];
            grown[c][d] = sum;
        }
}
