"""A C++ header that holds a codelet's best configurations, and chooses among them at run time."""
