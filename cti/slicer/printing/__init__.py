"""From lowered kernels to text: one printer of C's syntax, and a dialect for each target."""
