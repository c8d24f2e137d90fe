#include <stddef.h>
#include <stdint.h>

/* Only to notice damaged files: it is not a cryptographic hash. */
uint32_t fingerprint(size_t bytes, const uint8_t *stream)
{
    uint32_t hash = 2166136261u;
    const uint8_t *end = stream + bytes;

    while (stream < end) {
        hash ^= *stream++;
        hash *= 16777619u;
    }
    return hash;
}
