"""Capturing the launches of OpenCL and CUDA kernels as codelets."""
