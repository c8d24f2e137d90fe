// Running sums of CTI_ITEM in two stages: each group's total, and then each group's own stretch.

layout(push_constant, scalar) uniform Arguments {
    CTI_ITEMS source, sums, totals;
    CTI_ITEM start;
    uint count, is_inclusive;
};

shared CTI_ITEM of_subgroups[CTI_MAX_SUBGROUPS];

// The sum over the group's threads before this one, and over all of them.
CTI_ITEM scan_group(CTI_ITEM own, out CTI_ITEM total)
{
    CTI_ITEM before = subgroupExclusiveAdd(own);
    const CTI_ITEM of_subgroup = subgroupAdd(own);
    barrier();
    if (subgroupElect()) {
        of_subgroups[gl_SubgroupID] = of_subgroup;
    }
    barrier();
    total = CTI_ITEM(0);
    for (uint k = 0; k < gl_NumSubgroups; ++k) {
        before += k == gl_SubgroupID ? total : CTI_ITEM(0);
        total += of_subgroups[k];
    }
    return before;
}

void main()
{
    const uint size = gl_WorkGroupSize.x, thread = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    const uint stretch = (count + CTI_GROUPS * size - 1) / (CTI_GROUPS * size) * size;
    const uint first = min(CTI_GROUP * stretch, count), last = min(first + stretch, count);
    CTI_ITEM own = CTI_ITEM(0), total;
    if (STAGE == 0) {
        for (uint k = first + thread; k < last; k += size) {
            own += source.at[k];
        }
        scan_group(own, total);
        if (thread == 0) {
            totals.at[CTI_GROUP] = total;
        }
        return;
    }
    for (uint k = thread; k < CTI_GROUP; k += size) {
        own += totals.at[k];
    }
    scan_group(own, total);
    CTI_ITEM so_far = start + total;
    for (uint tile = first; tile < last; tile += size) {
        const uint k = tile + thread;
        own = k < last ? source.at[k] : CTI_ITEM(0);
        const CTI_ITEM before = so_far + scan_group(own, total);
        if (k < last) {
            sums.at[k] = is_inclusive != 0 ? before + own : before;
        }
        so_far += total;
    }
}
