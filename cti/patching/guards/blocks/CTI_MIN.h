#define CTI_MIN(a, b) ((a) < (b) ? (a) : (b))
