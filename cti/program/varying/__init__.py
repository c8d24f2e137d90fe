"""Building, running and checking a program with other values for its macros and variables."""
