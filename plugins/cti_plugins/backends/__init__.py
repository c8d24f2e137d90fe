"""Back ends: each turns a codelet into a command that the runner can drive."""
