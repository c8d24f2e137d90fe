#include <stddef.h>
/* Whether the elements from a to a_last share no memory with those from b to b_last. */
#define CTI_APART(a, a_last, b, b_last) \
    ((size_t)(&(a_last) + 1) <= (size_t)&(b) || (size_t)(&(b_last) + 1) <= (size_t)&(a))
