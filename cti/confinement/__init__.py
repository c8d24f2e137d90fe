"""Keeping other people's code from the machine that runs it.

docs/reference/confinement.md has the model.
"""
