"""Codelets on their way into the repository, and out of it."""
