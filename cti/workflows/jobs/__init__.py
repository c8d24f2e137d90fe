"""Long work: how it is asked for, carried to a worker, and done."""
