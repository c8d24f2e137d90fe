/* y = A x in CSR, for skewed rows. Entries and ends of rows form one sequence, as in Merrill and
   Garland's merge-based SpMV, and a thread takes a tile of it at a time. A tile's share of a row
   that ends in a later one is its carry. No sum depends on timing. */
#include "cpu.h"

static void product(const real *restrict x, real *restrict y, real *restrict carries, int nonzeros,
                    int tile_count, const real *restrict values, const narrow *restrict indices,
                    const int *starts, const int *tiles)
{
    IN_PARALLEL(1)
    for (position tile = 0; tile < tile_count; tile++) {
        position row = tiles[tile], first = tile * PIECE - row;
        for (; row < tiles[tile + 1]; first = starts[++row])
            y[row] = row_sum(x, values, indices, first, starts[row + 1]);
        carries[tile] = row_sum(x, values, indices, first, least((tile + 1) * PIECE - row, nonzeros));
    }
    real carried = 0;
    for (position tile = 0; tile < tile_count; carried += carries[tile++])
        if (tiles[tile] < tiles[tile + 1])
            y[tiles[tile]] += carried, carried = 0;
}

void cti_call(void **argument)
{
    product(argument[0], argument[1], argument[2], SCALAR(int, 3), SCALAR(int, 4), argument[5],
            argument[6], argument[7], argument[8]);
}
