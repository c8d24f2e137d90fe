"""Techniques, recipes, and searches over them."""
