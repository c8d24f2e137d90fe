// One pass of a stable merge sort of CTI_ITEM: each item finds its rank in the neighbouring run.

layout(push_constant, scalar) uniform Arguments {
    CTI_ITEMS runs, merged;
    uint count, run_length;
};

void main()
{
    CTI_FOR(x, uint, k, 0u, count) {
        const CTI_ITEM item = runs.at[k];
        const uint run = k / run_length;
        const bool is_second = (run & 1) != 0;
        const uint other = min((run ^ 1) * run_length, count);
        uint low = other, high = min(other + run_length, count);
        while (low < high) {
            const uint middle = low + (high - low) / 2;
            const CTI_ITEM rival = runs.at[middle];
            if (is_second ? !CTI_COMES_FIRST(item, rival) : CTI_COMES_FIRST(rival, item)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        merged.at[k - (is_second ? run_length : 0) + (low - other)] = item;
    }
}
