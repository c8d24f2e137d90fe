/* Defines a function that finds the least and the greatest of some indices. */
struct cti_range { long least, most; };
#define CTI_SCAN(name, type) \
    __attribute__((unused)) static __inline__ int \
    name(struct cti_range *range, const void *first, const void *last, long step_bytes) \
    { \
        const long count = ((const char *)last - (const char *)first) / step_bytes + 1; \
        type least = 0, most = 0; \
        long i; \
        if (count > 0) \
            least = most = *(const type *)first; \
        for (i = 1; i < count; i++) { \
            const type value = *(const type *)((const char *)first + i * step_bytes); \
            least = value < least ? value : least; \
            most = value > most ? value : most; \
        } \
        range->least = (long)least; \
        range->most = (long)most; \
        return range->least <= range->most; \
    }
