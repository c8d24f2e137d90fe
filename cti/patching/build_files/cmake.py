"""Flags in CMakeLists.txt, as properties of sources. CMake puts those after all other flags."""

import posixpath
import re
from collections.abc import Iterator

from cti.patching.build_files.tree import Tree, Wanted, language, nearest_above, seen_from
from cti.source.edits import Edit

MAKES_TARGET = re.compile(r"(?i)add_(executable|library)\s*\(")
HANDS_ON = re.compile(r"(?i)target_sources\s*\(|PARENT_SCOPE")
WORD = re.compile(r'"[^"\n;]*"|(?:\\ |[^\s()";])+', re.ASCII)
GATHERS = re.compile(r"(?i)\bGLOB(_RECURSE)?\b|aux_source_directory")


def edits(tree: Tree, wanted: Wanted) -> Iterator[Edit]:
    lists = {path: re.sub("#.*", "", tree.text(path)) for path in tree.named("CMakeLists.txt")}
    owners = {source: _owners(tree, lists, source) for source in wanted}
    for path in lists:
        own = [source for source in wanted if path in owners[source]]
        if lines := [line for source in own for line in _lines(path, source, wanted[source])]:
            yield tree.appended(path, lines)


def _owners(tree: Tree, lists: dict[str, str], source: str) -> list[str]:
    """A source's property is seen only in the folder that makes the target."""
    makers = [path for path, code in lists.items() if MAKES_TARGET.search(code)]
    owners = []
    for path, code in lists.items():
        words = WORD.findall(re.sub(r"\$\{\w+\}/", "", code))
        if any(tree.means(posixpath.dirname(path), word, source) for word in words):
            hands_on = path not in makers and HANDS_ON.search(code)
            owners += nearest_above(path, makers) if hands_on else [path]
    gathering = [path for path in makers if GATHERS.search(lists[path])]
    return owners or nearest_above(source, gathering) or nearest_above(source, makers) or gathering


def _lines(path: str, source: str, flags: tuple[str, ...]) -> list[str]:
    name, *options = map(_quoted, (seen_from(path, source), *flags))
    return [
        f'if(CMAKE_{language(source)}_COMPILER_ID MATCHES "GNU|Clang")',
        f"  set_property(SOURCE {name} APPEND PROPERTY COMPILE_OPTIONS {' '.join(options)})",
        "endif()",
    ]


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w./=+,-]+", word) else f'"{word}"'
