"""Techniques that rewrite single statements and declarations. Each rewrite has a module here."""
