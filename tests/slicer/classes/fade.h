// A map with an in-out pointer, plain members and OpenMP; its methods are in a source of their own.
#pragma once

#include <cstdint>

class Fade {
public:
    explicit Fade(float gain) : m_gain(gain) {}
    virtual ~Fade() {}

    virtual void Mix(uint32_t n, const float* voice [[size("n")]], float* track [[size("n")]]);

    float m_offset = 0.25f;

protected:
    void kernel1D_AddVoice(uint32_t n, const float* voice, float* track);

    float m_gain;
};
