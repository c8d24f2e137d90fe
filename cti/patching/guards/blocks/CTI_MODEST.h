/* Whether a size is far from overflowing an int. */
#define CTI_MODEST(n) ((unsigned long)(n) + (1ul << 28) < (1ul << 29))
