"""Splitting code without parsing it."""


def split(code: str, separator: str = ",", opening: str = "([{", closing: str = ")]}") -> list[str]:
    """At the separators outside brackets. The pieces keep their spaces."""
    pieces, start, depth = [], 0, 0
    for at, character in enumerate(code):
        depth += (character in opening) - (character in closing)
        if character == separator and not depth:
            pieces.append(code[start:at])
            start = at + 1
    return [*pieces, code[start:]]
