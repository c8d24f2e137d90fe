namespace {
template <typename T> T apply(const T *row, const T *p)
{
    T r = row[3];
    for (int c = 0; c < 3; c++) r += row[c] * p[c];
    return r;
}
}

void joint_skinning(int nv, int nb, const float *rest, const float *w, const float *bone, float *pos)
{
    for (int i = 0; i < 3 * nv; i++) pos[i] = 0.f;
    for (int b = 0; b < nb; b++)
        for (int c = 0; c < 3; c++)
            for (int v = 0; v < nv; v++) {
                float &target = pos[3 * v + c];
                target += w[v * nb + b] * apply(bone + 12 * b + 4 * c, rest + 3 * v);
            }
}
