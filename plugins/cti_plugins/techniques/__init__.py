"""Techniques: optimizations that carry over from one codelet to another."""
