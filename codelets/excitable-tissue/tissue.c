#include <string.h>

#define RESTING 0
#define EXCITED 1
#define STATES 6 /* the rest are refractory */

void excite(int rows, int cols, int generations, unsigned char cell[rows][cols],
            unsigned char next[rows][cols])
{
    for (int g = 0; g < generations; g++) {
        for (int r = 0; r < rows; r++) {
            for (int c = 0; c < cols; c++) {
                int firing = (cell[(r + 1) % rows][c] == EXCITED)
                           + (cell[(r + rows - 1) % rows][c] == EXCITED)
                           + (cell[r][(c + 1) % cols] == EXCITED)
                           + (cell[r][(c + cols - 1) % cols] == EXCITED);
                if (cell[r][c] == RESTING)
                    next[r][c] = firing > 0 ? EXCITED : RESTING;
                else
                    next[r][c] = (cell[r][c] + 1) % STATES;
            }
        }
        memcpy(cell, next, (size_t)rows * cols);
    }
}
