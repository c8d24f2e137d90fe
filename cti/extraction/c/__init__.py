"""Extraction from C and C++."""
