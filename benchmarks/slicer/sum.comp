#version 450
// A grid-stride loop of 16-byte loads, then subgroups. With a = 0 it adds the groups' own sums.
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "direct.glsl"

layout(binding = 0) restrict readonly buffer X { vec4 x[]; };
layout(binding = 2) restrict buffer Results { float results[]; };

shared float of_subgroups[256];

void main()
{
    const uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    vec4 lanes = vec4(0);
    if (a != 0)
        for (uint i = gl_GlobalInvocationID.x; i < w * h / 4; i += stride)
            lanes += x[i];
    else
        for (uint i = gl_LocalInvocationID.x; i < w; i += stride)
            lanes.x += results[1 + i];
    const float sum = subgroupAdd(lanes.x + lanes.y + lanes.z + lanes.w);
    if (subgroupElect())
        of_subgroups[gl_SubgroupID] = sum;
    barrier();
    if (gl_LocalInvocationID.x == 0) {
        float total = 0;
        for (uint k = 0; k < gl_NumSubgroups; k++)
            total += of_subgroups[k];
        results[a != 0 ? 1 + gl_WorkGroupID.x : 0] = total;
    }
}
