#define CTI_MAX(a, b) ((a) > (b) ? (a) : (b))
