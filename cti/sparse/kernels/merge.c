/* y = A x in CSR, for skewed rows. Entries and ends of rows form one sequence, as in Merrill and
   Garland's merge-based SpMV, and a thread takes a tile of it at a time. A tile's share of a row
   that ends in a later one is its carry. No sum depends on timing. */
#include "cpu.h"

static void product(const real *restrict x, real *restrict y, real *restrict carries, int nonzeros,
                    const real *restrict values, const narrow *restrict indices, const int *starts,
                    const int *tiles, position first, position end)
{
    for (position tile = first; tile < end; tile++) {
        position row = tiles[tile], from = tile * PIECE - row;
        for (; row < tiles[tile + 1]; from = starts[++row])
            y[row] = row_sum(x, values, indices, from, starts[row + 1]);
        carries[tile] = row_sum(x, values, indices, from, least((tile + 1) * PIECE - row, nonzeros));
    }
}

static void some_tiles(void **argument, position first, position end)
{
    product(argument[0], argument[1], argument[2], SCALAR(int, 3), argument[5], argument[6],
            argument[7], argument[8], first, end);
}

void cti_call(void **argument)
{
    real *y = argument[1], *carries = argument[2], carried = 0;
    const int tile_count = SCALAR(int, 4), *tiles = argument[8];
    in_parallel(some_tiles, argument, tile_count, 1);
    for (int tile = 0; tile < tile_count; carried += carries[tile++])
        if (tiles[tile] < tiles[tile + 1])
            y[tiles[tile]] += carried, carried = 0;
}
