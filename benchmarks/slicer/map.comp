#version 450
// ITEMS loads of 16 bytes from each input are in flight before the first store.
#include "direct.glsl"

layout(binding = 0) restrict readonly buffer X { vec4 x[]; };
layout(binding = 1) restrict readonly buffer Y { vec4 y[]; };
layout(binding = 2) restrict writeonly buffer Results { vec4 results[]; };

void main()
{
    const uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    const uint first = group * gl_WorkGroupSize.x * ITEMS + gl_LocalInvocationID.x;
    const uint last = w * h / 4 - 1;
    vec4 values[ITEMS];
    for (int k = 0; k < ITEMS; k++) {
        const uint i = min(first + k * gl_WorkGroupSize.x, last);
        values[k] = a * x[i] + y[i];
    }
    for (int k = 0; k < ITEMS; k++)
        if (first + k * gl_WorkGroupSize.x <= last)
            results[first + k * gl_WorkGroupSize.x] = values[k];
}
