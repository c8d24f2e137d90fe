"""Loop nests as rewrites need them: statements with their text, their accesses and dependences."""
