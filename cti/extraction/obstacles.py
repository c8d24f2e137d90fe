"""What keeps a function or a loop from becoming a codelet, in any language."""

OUTSIDE = "Its source is outside this folder. Call CTI in a folder that holds it."
NO_RANKS = "and a replay has no other ranks. Move the computation apart from the MPI calls"
NO_FILES = "and a replay has none of the program's files. Move the computation apart from the I/O"


class CannotOutlineError(Exception):
    """A clause on why a loop cannot become a function."""
