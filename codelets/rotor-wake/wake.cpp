#include <cmath>

struct Vec3 {
    double x, y, z;
};

static inline Vec3 cross(const Vec3& a, const Vec3& b)
{
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// The Biot-Savart law, smoothed within the core radius.
void induced_velocity(int points, int particles, double core, const double* point,
                      const double* position, const double* strength, double* velocity)
{
    for (int i = 0; i < points; ++i) {
        Vec3 u = {0.0, 0.0, 0.0};
        for (int p = 0; p < particles; ++p) {
            const Vec3 r = {point[3 * i] - position[3 * p], point[3 * i + 1] - position[3 * p + 1],
                            point[3 * i + 2] - position[3 * p + 2]};
            const Vec3 gamma = {strength[3 * p], strength[3 * p + 1], strength[3 * p + 2]};
            const double r2 = r.x * r.x + r.y * r.y + r.z * r.z + core * core;
            const double weight = 1.0 / (4.0 * M_PI * r2 * std::sqrt(r2));
            const Vec3 swirl = cross(gamma, r);
            u.x += weight * swirl.x;
            u.y += weight * swirl.y;
            u.z += weight * swirl.z;
        }
        velocity[3 * i] = u.x;
        velocity[3 * i + 1] = u.y;
        velocity[3 * i + 2] = u.z;
    }
}
