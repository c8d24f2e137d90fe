#include <stddef.h>
#include <stdint.h>

#define LETTERS 20

/* Residues are coded 0 to 19. The counts are added to, so that files can be read in turn. */
void count_words(size_t length, const uint8_t *residue, uint32_t count[LETTERS][LETTERS][LETTERS])
{
    for (size_t i = 0; i + 2 < length; i++)
        count[residue[i]][residue[i + 1]][residue[i + 2]]++;
}
