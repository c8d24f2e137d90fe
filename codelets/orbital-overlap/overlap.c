/* phi[g][mu] is basis function mu at grid point g. */
void overlap(int ngrid, int nbf, const double weight[ngrid], const double phi[ngrid][nbf],
             double s[nbf][nbf])
{
    for (int mu = 0; mu < nbf; mu++)
        for (int nu = 0; nu <= mu; nu++) {
            s[mu][nu] = 0.0;
            for (int g = 0; g < ngrid; g++)
                s[mu][nu] += weight[g] * phi[g][mu] * phi[g][nu];
        }

    /* The matrix is symmetric. */
    for (int mu = 0; mu < nbf; mu++)
        for (int nu = mu + 1; nu < nbf; nu++)
            s[mu][nu] = s[nu][mu];
}
