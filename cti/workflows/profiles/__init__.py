"""Characterizing codelets, one or many."""
