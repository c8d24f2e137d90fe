"""Watching the launches that this very process makes, through pyopencl or CuPy."""
