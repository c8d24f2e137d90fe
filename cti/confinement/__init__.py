"""Keeping other people's code from the machine that runs it. docs/confinement.md has the model."""
