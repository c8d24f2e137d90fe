#include <cstdio>

#include "swarm.hpp"

int main()
{
    sim::Swarm swarm(700);
    std::vector<float> signal(50000, 1);
    for (int round = 0; round < 200; round++) {
        swarm.step(0.01);
        signal[round] = sim::smoothed<float, 40>(signal)[100 + round];
    }
    std::printf("%.8g %.5g\n", swarm.spread(), signal[150]);
}
