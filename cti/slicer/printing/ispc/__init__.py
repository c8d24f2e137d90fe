"""Kernels as ISPC."""
