"""Flags in a shell script that holds the compile commands."""

import posixpath
import re
from collections.abc import Iterator

from cti.patching.build_files import commands
from cti.patching.build_files.commands import Word
from cti.patching.build_files.tree import Tree, Wanted
from cti.patching.build_files.variables import MAX_CHARACTERS
from cti.source.edits import Edit

NAMES = re.compile(r"(build|compile|make)[\w-]*(\.(ba)?sh)?")
ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?(\w+)=("[^"]*"|'[^']*'|\S*)""")
REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^}]*))?\}")


def edits(tree: Tree, wanted: Wanted) -> Iterator[Edit]:
    for path in tree.paths:
        if NAMES.fullmatch(name := posixpath.basename(path)) and name != "makefile":
            yield from _edits(tree, path, wanted)


def _edits(tree: Tree, path: str, wanted: Wanted) -> Iterator[Edit]:
    text = tree.text(path)
    values: dict[str, str] = {}

    def expand(word: str) -> str:
        return REFERENCE.sub(lambda found: values.get(found[1] or found[2], found[3] or ""), word)

    for name, value in ASSIGNMENT.findall(text):
        values[name] = expand(value.strip("\"'"))[:MAX_CHARACTERS]
    for command in commands.find(path, posixpath.dirname(path), text, (0, len(text)), expand):
        yield from commands.with_flags(tree, command, wanted, _swapped)


def _swapped(word: Word, objects: dict[str, str]) -> str | None:
    """A list of sources in a variable is not taken apart."""
    return objects[word.values[0]] if len(word.values) == 1 else None
