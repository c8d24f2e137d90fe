"""Flags for single sources, written into a program's own build files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cti.patching.build_files import automake, cmake, make, scripts
from cti.patching.build_files.tree import Tree


def can_take_flags(root: Path, source: str) -> bool:
    return bool(with_flags(root, {source: ["-O3"]}))


def with_flags(root: Path, flags: Mapping[str, Sequence[str]]) -> dict[str, bytes]:
    """The new content of the build files. A source that none of them can serve is left out.

    Which build system is in use cannot be told from the folder, so each that is there is edited.
    """
    tree = Tree(root)
    wanted = {source: tuple(own) for source, own in sorted(flags.items()) if own}
    edits = [edit for system in (make, automake, cmake) for edit in system.edits(tree, wanted)]
    texts: dict[str, str] = {}
    in_order = sorted(dict.fromkeys(edits or scripts.edits(tree, wanted)), key=lambda e: e.start)
    for edit in reversed(in_order):
        old = texts.get(edit.file, tree.text(edit.file))
        ending = "\r\n" if "\r\n" in old else "\n"
        new = edit.text.replace("\r\n", "\n").replace("\n", ending)
        texts[edit.file] = old[: edit.start] + new + old[edit.end :]
    return {path: os.fsencode(text) for path, text in sorted(texts.items())}
