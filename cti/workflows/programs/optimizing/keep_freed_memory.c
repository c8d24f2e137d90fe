#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>

/* Freed blocks stay with the process, so that their pages need not be faulted in again. */
__attribute__((constructor)) static void keep_freed_memory(void)
{
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
}
#endif
