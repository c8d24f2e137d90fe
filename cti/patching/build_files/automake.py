"""Flags in Makefile.am, and in the Makefile.in made of it, so that automake need not run."""

import re
from collections.abc import Iterator
from pathlib import Path

from cti.patching.build_files import make
from cti.patching.build_files.makefile import Makefile
from cti.patching.build_files.tree import Tree, Wanted, language, stem
from cti.source.edits import Edit


def edits(tree: Tree, wanted: Wanted) -> Iterator[Edit]:
    for path in tree.named("Makefile.am"):
        makefile = Makefile(tree, path)
        lines = [
            make.for_objects(_objects(tree, path, word), _variable(source), flags)
            for source, flags in wanted.items()
            for word in sorted(makefile.mentions)
            if tree.means(makefile.folder, word, source)
        ]
        for file in filter(tree.text, (path, _template(path))) if lines else ():
            yield tree.appended(file, lines)


def _template(path: str) -> str:
    return path.removesuffix(".am") + ".in"


def _objects(tree: Tree, path: str, word: str) -> str:
    """A target with flags of its own prefixes its objects. To name one would cancel its rule."""
    made = tree.text(_template(path))
    inner = Path(word).with_suffix("").as_posix()
    names = [inner if re.search(rf"\s{re.escape(inner)}\.(lo|\$)", made) else stem(word)]
    if re.search(rf"-{re.escape(stem(word))}\.l?o:", made):
        names.append(f"%-{stem(word)}")
    suffixes = ("o", "lo") if "LTLIBRARIES" in tree.text(path) else ("o",)
    return " ".join(f"{name}.{suffix}" for name in names for suffix in suffixes)


def _variable(source: str) -> str:
    if language(source) != "Fortran":
        return f"{language(source)}FLAGS"
    return "FCFLAGS" if source[-1].isdigit() else "FFLAGS"
