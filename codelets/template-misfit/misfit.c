void misfit(int ntemplates, int nbins, const float *flux, const float *sigma,
            const float *model, float *chi2)
{
    for (int t = 0; t < ntemplates; ++t)
    {
        float sum = 0.f;
        for (int b = 0; b < nbins; ++b)
        {
            const float pull = (flux[b] - model[t * nbins + b]) / sigma[b];
            sum += pull * pull;
        }
        chi2[t] = sum;
    }
}
