// Linear mixing model. The caller clears spectrum, or fills it with a background.
static void mix_spectra(int npix, int nmat, int nband, float abundance[npix][nmat],
                        float library[nmat][nband], float spectrum[npix][nband])
{
  for (int p = 0; p < npix; p++)
    for (int m = 0; m < nmat; m++)
      for (int b = 0; b < nband; b++)
        spectrum[p][b] += abundance[p][m] * library[m][b];
}
