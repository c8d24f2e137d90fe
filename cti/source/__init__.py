"""The front ends, and the one model of functions and loops that they all produce."""
