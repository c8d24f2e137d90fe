/* Bases are coded 0 to 3; weights are log-odds in hundredths of a bit. */
static int site_score(const unsigned char *site, const int *matrix, int width)
{
    int total = 0;
    for (int k = 0; k < width; k++)
        total += matrix[4 * k + site[k]];
    return total;
}

void scan_motifs(long length, int motifs, int width, const unsigned char *base, const int *weight,
                 int *score)
{
    for (long pos = 0; pos <= length - width; pos++)
        for (int m = 0; m < motifs; m++)
            score[pos * motifs + m] = site_score(&base[pos], &weight[m * width * 4], width);
}
