#pragma once
#include <cstddef>
#include <memory>
#include <vector>

namespace sim {

struct Force {
    virtual ~Force() = default;
    virtual double at(double distance) const = 0;
};

struct Particle {
    double place, speed;
    int kind;
};

class Swarm {
public:
    explicit Swarm(int count);
    void step(double seconds);
    double spread() const;

private:
    void pull(double seconds);

    std::vector<Particle> particles;
    std::vector<double> history;
    std::unique_ptr<Force> force;
};

template <class Real, int Reach> std::vector<Real> smoothed(const std::vector<Real> &values)
{
    std::vector<Real> found(values.size());
    for (std::size_t i = Reach; i < values.size(); i++)
        for (int back = 0; back < Reach; back++)
            found[i] += values[i - back] / (back + 1);
    return found;
}

} // namespace sim
