"""Searchers: each picks the next configuration to try."""
