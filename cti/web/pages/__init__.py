"""The pages, one module for each. They read and queue; only a worker builds or runs code."""
