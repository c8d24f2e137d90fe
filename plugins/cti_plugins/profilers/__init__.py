"""Profilers: each turns a codelet into features."""
