/* Linked only beside an image. The kernel may free a block of that, which malloc never gave. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

void __libc_free(void *memory);
void *__libc_realloc(void *old, size_t bytes);

void free(void *memory)
{
    if (!cti_image_bytes_from(memory))
        __libc_free(memory);
}

void *realloc(void *old, size_t bytes)
{
    size_t rest = cti_image_bytes_from(old);
    if (!rest)
        return __libc_realloc(old, bytes);
    void *moved = malloc(bytes);
    return moved ? memcpy(moved, old, bytes < rest ? bytes : rest) : NULL;
}
