namespace patterns {

constexpr float diffusion_u = 0.16f;
constexpr float diffusion_v = 0.08f;

inline float laplacian(const float* field, int at, int width)
{
    return field[at - 1] + field[at + 1] + field[at - width] + field[at + width] - 4 * field[at];
}

void gray_scott(int width, int height, float feed, float decay, const float* u, const float* v,
                float* u_next, float* v_next)
{
    for (int y = 1; y < height - 1; ++y) {
        for (int x = 1; x < width - 1; ++x) {
            const int at = y * width + x;
            const float reaction = u[at] * v[at] * v[at];
            u_next[at] = u[at] + diffusion_u * laplacian(u, at, width) - reaction
                       + feed * (1 - u[at]);
            v_next[at] = v[at] + diffusion_v * laplacian(v, at, width) + reaction
                       - (feed + decay) * v[at];
        }
    }
}

}  // namespace patterns
