// Structs that C++, GLSL and ISPC lay out differently: as arguments, members and elements.
#pragma once

#include <vector>

#include "cti_math.h"

using cti::float2;
using cti::float3;

struct Bird {
    float age;
    float3 position;
    float3 velocity;
    float2 wings;
    int flock;
};

struct Weather {
    int gusts;
    float3 wind;
    float drag;
};

struct Roost {
    float3 place;
    float pull;
    unsigned flock;
};

inline float3 Steer(const Bird& bird, const Roost& roost)
{
    const float3 way = roost.place - bird.position;
    return normalize(way) * (roost.pull / (1.0f + dot(way, way)));
}

inline void Age(Bird& bird, float seconds)
{
    bird.age += seconds;
    bird.wings = float2(bird.wings.y, -bird.wings.x);
}

class Swarm {
public:
    virtual ~Swarm() {}

    virtual void Fly(int n, float seconds, Bird* birds [[size("n")]])
    {
        kernel1D_Glide(n, seconds, birds);
    }

    Weather m_weather;
    std::vector<Roost> m_roosts;

protected:
    void kernel1D_Glide(int n, float seconds, Bird* birds)
    {
        for (int i = 0; i < n; i++) {
            Bird bird = birds[i];
            float3 push = m_weather.wind * float(m_weather.gusts) - bird.velocity * m_weather.drag;
            for (unsigned r = 0; r < m_roosts.size(); r++)
                if (int(m_roosts[r].flock) == bird.flock)
                    push += Steer(bird, m_roosts[r]);
            bird.velocity += (push + cross(push, bird.position)) * seconds;
            bird.position += bird.velocity * (seconds / (1.0f + length(bird.velocity)));
            Age(bird, seconds);
            birds[i] = bird;
        }
    }
};
