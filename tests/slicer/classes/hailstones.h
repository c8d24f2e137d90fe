// Lanes that diverge: loops that data end, a switch, early returns, constants and enums.
#pragma once

#include <cstdint>

#define HAIL_MOST_STEPS 90

enum Fate { FATE_LANDED, FATE_SOARED = 4, FATE_TIRED };
static const uint32_t CEILING = 20000;
constexpr int BONUS = 3;

inline uint32_t NextHeight(uint32_t height)
{
    if (height % 2 == 0)
        return height / 2;
    return 3 * height + 1;
}

class Hailstones {
public:
    enum class Report { Steps, Peak, Score };

    virtual ~Hailstones() {}

    virtual void Follow(int n, const uint32_t* starts [[size("n")]], int* results [[size("n")]])
    {
        kernel1D_Tumble(n, starts, results);
    }

    Report m_report = Report::Steps;

protected:
    static constexpr int PENALTY = 11;

    int Result(Fate fate, int steps, uint32_t peak) const
    {
        switch (m_report) {
        case Report::Steps:
            return steps;
        case Report::Peak:
            return int(peak);
        default:
            return fate == FATE_LANDED ? steps * BONUS : int(fate) - PENALTY;
        }
    }

    void kernel1D_Tumble(int n, const uint32_t* starts, int* results)
    {
        for (int i = 0; i < n; i++) {
            uint32_t height = starts[i] + 1, peak = height;
            Fate fate = FATE_LANDED;
            int steps = 0;
            while (height != 1) {
                height = NextHeight(height);
                peak = height > peak ? height : peak;
                if (height > CEILING) {
                    fate = FATE_SOARED;
                    break;
                }
                if (++steps == HAIL_MOST_STEPS) {
                    fate = FATE_TIRED;
                    break;
                }
            }
            results[i] = Result(fate, steps, peak);
        }
    }
};
