/* Where each format keeps an entry, and the conversions from CSR and back. */

/* chores.py fills these structs in, and gives every field eight bytes. */
struct matrix {
    position rows, columns, nonzeros;
    int *starts, *indices;
    real *values;
};

struct stored {
    position format, index_bits, run, is_mirrored, slope, lowest, width, height, size, tile_count;
    real *values;
    void *indices;
    int *starts, *offsets, *tiles;
    position *slices;
    unsigned short *lengths;
};

/* The last of `count` places whose number, plus `slope` times the place, is `wanted` or less. */
INLINE position last_within(const int *numbers, position count, int slope, position wanted)
{
    position low = 0;
    for (position high = count; high - low > 1;) {
        position middle = (low + high) / 2;
        if (numbers[middle] + slope * middle <= wanted)
            low = middle;
        else
            high = middle;
    }
    return low;
}

INLINE position row_from(const int *starts, position row, position k)
{
    while (starts[row + 1] <= k)
        row++;
    return row;
}

/* Threads share out the entries and not the rows, of which one may hold nearly all. */
#define EACH_ENTRY(m, row, k)                                                                  \
    EACH(stretch, (m.nonzeros + STRETCH - 1) / STRETCH)                                        \
        ROLLED for (position k = stretch * STRETCH, row = last_within(m.starts, m.rows, 0, k), \
                             end = least(k + STRETCH, m.nonzeros);                             \
             k < end && (row = row_from(m.starts, row, k), 1); k++)

INLINE int is_padded(struct stored s) { return s.format < csr; }

struct slot { position value, index; };

/* Of a row's nth entry, in any format but DIA. */
INLINE struct slot slot_of(struct stored s, unsigned row, unsigned n)
{
    unsigned run = s.run, height = s.height;
    if (!is_padded(s)) {
        struct slot slot = {s.starts[row] + n, (s.starts[row] + n) / run};
        return slot;
    }
    position start = s.format == sell ? s.slices[row / height] : 0;
    unsigned lane = s.format == sell ? row % height : row;
    struct slot slot = {start * run + n * s.height + lane, start + n / run * s.height + lane};
    return slot;
}

INLINE position diagonal_slot(struct stored s, position row, position d)
{
    position skipped = s.is_mirrored ? s.width / 2 : 0;
    return d < skipped ? (s.width - 1 - d - skipped) * s.height + row + s.offsets[d]
                       : (d - skipped) * s.height + row;
}

INLINE void pad(struct stored s) { EACH(k, s.size) s.values[k] = PADDING; }

INLINE void pack(struct matrix m, struct stored s)
{
    position d = 0;
    EACH_ENTRY(m, row, k) {
        position column = m.indices[k], index = column - (s.slope * row + s.lowest);
        real value = is_padding(m.values[k]) ? 0 : m.values[k];
        if (s.format == dia) {
            d = d + 1 < s.width && s.offsets[d + 1] == column - row
                    ? d + 1 : last_within(s.offsets, s.width, 0, column - row);
            if (column >= row || !s.is_mirrored)
                s.values[diagonal_slot(s, row, d)] = value;
            continue;
        }
        unsigned n = k - m.starts[row];
        struct slot slot = slot_of(s, row, n);
        s.values[slot.value] = value;
        if (n % (unsigned)s.run)
            continue;
        if (s.index_bits == 8)
            ((unsigned char *)s.indices)[slot.index] = index;
        else if (s.index_bits == 16)
            ((unsigned short *)s.indices)[slot.index] = index;
        else
            ((unsigned *)s.indices)[slot.index] = index;
    }
    if (s.format == ellr)
        EACH(row, m.rows) s.lengths[row] = (m.starts[row + 1] - m.starts[row]) / s.run;
    if (s.format == merge)
        EACH(tile, s.tile_count + 1) s.tiles[tile] = last_within(m.starts, m.rows + 1, 1, tile * s.height);
}

INLINE position column_of(struct stored s, position row, unsigned n)
{
    position at = slot_of(s, row, n).index;
    position index = s.index_bits == 8    ? ((unsigned char *)s.indices)[at]
                     : s.index_bits == 16 ? ((unsigned short *)s.indices)[at]
                                          : ((unsigned *)s.indices)[at];
    return s.slope * row + s.lowest + index + n % (unsigned)s.run;
}

/* Counts a padded row's entries and, if the matrix has room for them, puts them there. */
INLINE int read_row(struct stored s, struct matrix m, position row)
{
    position width = s.format != sell ? s.width
                     : (s.slices[row / s.height + 1] - s.slices[row / s.height]) / s.height;
    int count = 0;
    ROLLED for (position n = 0; n < width * s.run; n++) {
        if (s.format == dia && row + s.offsets[n] < 0)
            continue;
        real value = s.values[s.format == dia ? diagonal_slot(s, row, n) : slot_of(s, row, n).value];
        if (is_padding(value))
            continue;
        if (m.values) {
            m.values[m.starts[row] + count] = value;
            m.indices[m.starts[row] + count] = s.format == dia ? row + s.offsets[n] : column_of(s, row, n);
        }
        count++;
    }
    return count;
}

INLINE void count_entries(struct stored s, struct matrix m)
{
    EACH(row, m.rows)
        m.starts[row + 1] = is_padded(s) ? read_row(s, m, row) : s.starts[row + 1] - s.starts[row];
}

INLINE void unpack(struct stored s, struct matrix m)
{
    if (is_padded(s)) {
        EACH(row, m.rows) read_row(s, m, row);
        return;
    }
    EACH_ENTRY(m, row, k) m.values[k] = s.values[k], m.indices[k] = column_of(s, row, k - m.starts[row]);
}
