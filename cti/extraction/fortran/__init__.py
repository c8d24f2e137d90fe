"""Extraction from Fortran."""
