"""The front end for C, C++, OpenCL C and CUDA."""
