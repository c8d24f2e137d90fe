#version 450
// An invocation takes ITEMS rows of a column, which it keeps in registers.
#include "direct.glsl"

layout(binding = 0) restrict readonly buffer X { float grid[]; };
layout(binding = 2) restrict writeonly buffer Results { float results[]; };

void main()
{
    const int x = int(gl_GlobalInvocationID.x), top = 1 + int(gl_WorkGroupID.y) * ITEMS;
    if (x < 1 || x >= w - 1)
        return;
    float column[ITEMS + 2], left[ITEMS], right[ITEMS];
    for (int k = 0; k < ITEMS + 2; k++)
        column[k] = grid[min(top + k - 1, h - 1) * w + x];
    for (int k = 0; k < ITEMS; k++) {
        const int at = min(top + k, h - 1) * w + x;
        left[k] = grid[at - 1];
        right[k] = grid[at + 1];
    }
    for (int k = 0; k < ITEMS; k++)
        if (top + k < h - 1)
            results[(top + k) * w + x] =
                0.2 * (column[k + 1] + left[k] + right[k] + column[k] + column[k + 2]);
}
