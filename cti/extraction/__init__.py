"""Cutting codelets out of a whole program: sample, choose, capture, slice and replay."""
