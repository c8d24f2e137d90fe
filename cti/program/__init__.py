"""A person's whole program: a copy to work in, its own build, its runs and what they put out."""
