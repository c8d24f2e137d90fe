#include "fade.h"

void Fade::kernel1D_AddVoice(uint32_t n, const float* voice, float* track)
{
#pragma omp parallel for
    for (uint32_t i = 0; i < n; i++) {
        // Quiet samples leave the track as it is.
        if (voice[i] < 0.1f)
            continue;
        track[i] = m_gain * voice[i] + track[i] - m_offset;
    }
}

void Fade::Mix(uint32_t n, const float* voice, float* track)
{
    kernel1D_AddVoice(n, voice, track);
}
