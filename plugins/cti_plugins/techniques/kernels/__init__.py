"""Techniques for OpenCL and CUDA kernels: the shape of the launch, and rewrites of the source."""
