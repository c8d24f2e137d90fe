"""The slicer: from a plain C++ class to a derived one whose kernels run on ISPC or Vulkan."""
