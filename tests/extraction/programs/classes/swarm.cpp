#include "swarm.hpp"

#include <fstream>

namespace sim {
namespace {

struct Spring : Force {
    double stiffness = 0.001;
    double at(double distance) const override { return stiffness * distance; }
};

} // namespace

Swarm::Swarm(int count) : history(3000000), force(new Spring)
{
    for (int i = 0; i < count; i++)
        particles.push_back({i * 0.01, 0, i % 3});
}

void Swarm::pull(double seconds)
{
    for (Particle &one : particles)
        for (const Particle &other : particles)
            one.speed += seconds * other.kind * force->at(other.place - one.place);
}

void Swarm::step(double seconds)
{
    pull(seconds);
    for (Particle &one : particles)
        one.place += seconds * one.speed;
    std::ofstream("last.txt") << spread() << '\n';
}

double Swarm::spread() const
{
    return particles.back().place - particles.front().place;
}

} // namespace sim
