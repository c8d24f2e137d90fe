"""Ports of a codelet's loops to ISPC and Vulkan."""
