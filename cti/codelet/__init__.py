"""A codelet as a value: its manifest, files and data, and the ways they come in."""
