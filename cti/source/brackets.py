"""Splitting code without parsing it."""


def split(code: str, separator: str = ",", opening: str = "([{", closing: str = ")]}") -> list[str]:
    """At the separators outside brackets. The pieces keep their spaces."""
    pieces, depth = [""], 0
    for character in code:
        depth += (character in opening) - (character in closing)
        if character == separator and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    return pieces
