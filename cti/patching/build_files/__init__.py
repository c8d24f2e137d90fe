"""Flags for single sources, written into a program's own build files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from cti.patching.build_files import automake, cmake, make, scripts
from cti.patching.build_files.tree import Tree, language
from cti.source import typed
from cti.source.edits import ENCODING

HAS_FLAGS = "This source has flags of its own in the build file."


def can_take_flags(root: Path, source: str) -> bool:
    return bool(with_flags(root, {source: ["-O3"]}))


def with_flags(root: Path, flags: Mapping[str, Sequence[str]]) -> dict[str, bytes]:
    """The new content of the build files. A source that none of them can serve is left out.

    Which build system is in use cannot be told from the folder, so each that is there is edited.
    """
    tree = Tree(root)
    wanted = {source: tuple(own) for source, own in sorted(flags.items()) if own}
    edits = [edit for system in (make, automake, cmake) for edit in system.edits(tree, wanted)]
    edits = list(dict.fromkeys(edits or scripts.edits(tree, wanted)))
    files = sorted({edit.file for edit in edits})
    return {file: tree.edited(file, (e for e in edits if e.file == file)) for file in files}


def touched(source: str, content: bytes) -> bytes:
    """With a comment at its end, since `make` compiles nothing again for new flags alone."""
    comment = f"! {HAS_FLAGS}" if language(source) == "Fortran" else f"/* {HAS_FLAGS} */"
    gap = "" if content.endswith(b"\n") else "\n"
    return content + typed.with_line_ends_of(content.decode(ENCODING), f"{gap}{comment}\n").encode()
