"""What brings Fortran's `do` nests into the loop model."""
