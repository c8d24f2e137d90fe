#ifndef LIMITER_H
#define LIMITER_H

/* The gentler of two slopes, or zero at an extremum. */
double minmod(double left, double right);

#endif
