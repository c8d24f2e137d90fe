#define CENTRE 0.5f
