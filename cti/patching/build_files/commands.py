"""Compile commands in a recipe or a script, and edits that give one of their sources more flags."""

import posixpath
import re
import shlex
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from cti.patching.build_files.tree import Tree, Wanted, joined, language, unquoted, words_of
from cti.source.edits import Edit

COMPILER = re.compile(r"(cc|\+\+|cxx|clang|fortran|flang|fort|f77|f9[05]|ftn)(-[\d.]+)?$")
OTHER_TOOLS = re.compile(r"echo|printf|rm|cp|mv|ln|install|sed|awk|tar|(ba)?sh|cpp|wc|test|\[|f2c")
KEYWORDS = ("if", "then", "else", "do", "time", "exec")
FOR_THE_LINKER = re.compile(r"-[lL].*|-Wl,.*|-static|-shared|.*\.(o|a|so)")
TAKE_A_PATH = ("-o", "-L", "-l", "-Xlinker")
MAKES_PREFIX = re.compile(r"\s*([@+-]|\$[({]\w+[)}])")
USES_MODULE = re.compile(r"(?im)^[ \t]*(use\b|submodule\b)")
GAP = re.compile(r"(?:[ \t]|\\\r?\n)*")


@dataclass(frozen=True)
class Word:
    start: int
    end: int
    text: str
    values: tuple[str, ...]
    """What its variables make of it."""


Swap = Callable[[Word, dict[str, str]], str | None]
"""Rewrites a word so that it gives objects in place of some sources, if it can."""


@dataclass(frozen=True)
class Command:
    file: str
    folder: str
    words: tuple[Word, ...]

    @cached_property
    def values(self) -> list[str]:
        return [value for word in self.words for value in word.values]

    @cached_property
    def sources(self) -> list[str]:
        return [value for value in self.values if _is_source(value)]

    @property
    def links(self) -> bool:
        return "-c" not in self.values

    @property
    def compiles(self) -> bool:
        program = posixpath.basename(next(iter(self.values), ""))
        if OTHER_TOOLS.fullmatch(program) or {"-M", "-MM", "-E"} & set(self.values):
            return False
        is_wrapped = any(COMPILER.search(v) for v in self.values if not _is_source(v))
        may_compile = is_wrapped or "$" in self.words[0].text
        return bool(COMPILER.search(program) or (may_compile and {"-c", "-o"} & set(self.values)))

    def followed_by(self, text: str) -> Edit:
        return Edit(self.file, self.words[-1].end, self.words[-1].end, f" {text}")

    @property
    def has_one_source(self) -> bool:
        return len(self.sources) == 1 and "*" not in self.sources[0]


def find(
    file: str, folder: str, text: str, span: tuple[int, int], expand: Callable[[str], str]
) -> Iterator[Command]:
    """The commands that compile, in the part of the text that one shell runs."""
    start, end = span
    while (prefix := MAKES_PREFIX.match(text, start, end)) and _is_prefix(prefix[1], expand):
        start = prefix.end()
    for spans in _split(text, start, end):
        words = [Word(a, b, text[a:b], _values(expand(text[a:b]))) for a, b in spans]
        while words and words[0].text in KEYWORDS:
            del words[0]
        command = Command(file, folder, tuple(words))
        if command.values[:1] == ["cd"]:
            folder = joined(folder, command.values[-1]) if len(command.values) == 2 else folder
        elif command.sources and command.compiles:
            yield command


def with_flags(tree: Tree, command: Command, wanted: Wanted, swap: Swap) -> list[Edit]:
    flags = {
        word: own
        for word in command.sources
        for source, own in wanted.items()
        if tree.means(command.folder, word, source)
    }
    if not flags:
        return []
    if command.has_one_source:
        return [command.followed_by(shlex.join(flags[command.sources[0]]))]
    if any(_mixes_options_and_sources(word) for word in command.words):
        return []
    edits = []
    if not command.links and len(flags) == len(command.sources):  # One source has to stay.
        edits.append(command.followed_by(shlex.join(flags.pop(command.sources[-1]))))
    for word in command.words:
        if own := {v: _object(v) if command.links else "" for v in word.values if v in flags}:
            if (text := swap(word, own)) is None:
                return []
            edits.append(Edit(command.file, word.start, word.end, text))
    return [*_compiled_apart(tree, command, flags), *edits]


def _is_prefix(word: str, expand: Callable[[str], str]) -> bool:
    """What make strips from a recipe's line. `$(Q)` is `@` in one branch of a condition."""
    return word == "$(Q)" or expand(word) in ("@", "+", "-")


def _mixes_options_and_sources(word: Word) -> bool:
    options = (v for v in word.values if v.startswith("-") and not FOR_THE_LINKER.fullmatch(v))
    return any(options) and any(map(_is_source, word.values))


def _object(source: str) -> str:
    """Not the usual name, which may be another rule's, and not that of another source."""
    plain = re.sub(r"[^\w.+-]", "_", posixpath.basename(source), flags=re.ASCII)
    mark = "" if plain == source else f".{zlib.crc32(ascii(source).encode()):08x}"
    return f"{plain}{mark}.hot.o"


def _compiled_apart(tree: Tree, command: Command, flags: Wanted) -> Iterator[Edit]:
    """Commands ahead of one that builds many sources at once."""
    text, start = tree.text(command.file), command.words[0].start
    margin = text[text.rfind("\n", 0, start) + 1 : start].rstrip("@+-")
    then = f" && \\\n{margin}" if not margin.strip() else " && "
    compiler = " ".join(_options(command))
    steps, earlier = [], []
    for word in command.sources:
        if word not in flags:
            earlier.append(word)
            continue
        path = joined(command.folder, word)
        is_fortran = language(word) == "Fortran"
        if earlier and is_fortran and (not tree.has(path) or USES_MODULE.search(tree.text(path))):
            steps.append(f"{compiler} -fsyntax-only {shlex.join(earlier)}")  # Writes the modules.
            earlier = []
        output = ("-o", _object(word)) if command.links else ()
        steps.append(f"{compiler} {shlex.join([*flags[word], '-c', word, *output])}")
    yield Edit(command.file, start, start, "".join(step + then for step in steps))
    if command.links:
        yield command.followed_by(f"&& rm -f {shlex.join(map(_object, flags))}")


def _options(command: Command) -> Iterator[str]:
    """The compiler and its options, without inputs and outputs."""
    yield command.words[0].text
    for previous, word in zip(command.words, command.words[1:], strict=False):
        is_output = (
            word.text.startswith("-o") or previous.text in TAKE_A_PATH or "-o" in word.values
        )
        is_input = any(map(_is_source, word.values)) or word.text == "-c"
        is_known = word.values or re.search("LIBS|LDFLAGS", word.text)
        is_for_linker = is_known and all(map(FOR_THE_LINKER.fullmatch, word.values))
        if not (is_output or is_input or is_for_linker):
            yield word.text


def _is_source(value: str) -> bool:
    return not value.startswith("-") and language(value) is not None


def _values(expanded: str) -> tuple[str, ...]:
    return tuple(value for word in words_of(expanded) if (value := unquoted(word.lstrip("@("))))


def _split(text: str, place: int, end: int) -> Iterator[list[tuple[int, int]]]:
    """The words of each simple command, up to a redirection or a comment."""
    words: list[tuple[int, int]] = []
    is_redirected = False
    while (place := _after(GAP, text, place)) < end:
        if text[place] == "#":
            place = _after(re.compile(".*"), text, place)
        elif text[place] in ";&|)\r\n":
            yield words
            words, is_redirected, place = [], False, place + 1
        else:
            start, place = place, _end_of_word(text, place, end)
            is_redirected |= bool(re.match(r"\d?[<>]", text[start:place]))
            if not is_redirected:
                words.append((start, place))
    yield words


def _after(pattern: re.Pattern[str], text: str, place: int) -> int:
    found = pattern.match(text, place)
    return found.end() if found else place


def _end_of_word(text: str, place: int, end: int) -> int:
    closers: list[str] = []
    while place < end:
        letter = text[place]
        if not closers and (letter in " \t\r\n;&|)" or _after(GAP, text, place) > place):
            break
        if closers and letter == closers[-1]:
            closers.pop()
        elif letter in "({" and text[place - 1] == "$":
            closers.append(")" if letter == "(" else "}")
        elif letter in "\"'`" and not closers:
            closers.append(letter)
        place += 2 if letter == "\\" else 1
    return min(place, end)
