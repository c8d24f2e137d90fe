"""Kernels as compute shaders in GLSL."""
