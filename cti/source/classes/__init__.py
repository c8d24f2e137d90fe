"""Reading a C++ class whose methods are kernels, with the names and layouts that it was given."""
