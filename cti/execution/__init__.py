"""Running code under test: child processes, timing and output checks."""
