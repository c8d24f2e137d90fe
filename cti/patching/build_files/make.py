"""Flags in hand-written Makefiles. They end the compile command, where they win over all others."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cti.patching.build_files import commands
from cti.patching.build_files.commands import Command, Word
from cti.patching.build_files.makefile import Makefile, Rule
from cti.patching.build_files.tree import (
    HEADING,
    Tree,
    Wanted,
    language,
    nearest_above,
    seen_from,
    stem,
    unquoted,
)
from cti.source.edits import Edit

USUAL_NAMES = ("GNUmakefile", "makefile", "Makefile", "Makefile.in")
OTHER_NAMES = re.compile(r"[Mm]akefile[._-].*(?<!\.am)|.*\.(mk|mak|make)")
GENERATED = re.compile(r"CMAKE generated file|generated (automatically )?by automake", re.I)
BUILT_IN_RULES = {".c": "CFLAGS", ".f": "FFLAGS", ".F": "FFLAGS"}
BUILT_IN_RULES |= dict.fromkeys((".cc", ".cpp", ".C"), "CXXFLAGS")
PLAIN_NAME = re.compile(r"[^\s:=#]+", re.ASCII)
VARIABLE = "EXTRA_FLAGS"


def edits(tree: Tree, wanted: Wanted) -> list[Edit]:
    others = [path for path in tree.paths if OTHER_NAMES.fullmatch(posixpath.basename(path))]
    for paths in (tree.named(*USUAL_NAMES), others):
        makefiles = [Makefile(tree, path) for path in paths if _is_written_by_hand(tree, path)]
        if found := [e for one in makefiles for e in _edits(tree, one, makefiles, wanted)]:
            return found
    return []


def for_objects(objects: str, variable: str, flags: tuple[str, ...]) -> str:
    """`override` outdoes the command line, and `private` keeps the flags from prerequisites."""
    return f"{objects}: private override {variable} += {shlex.join(flags)}"


def _is_written_by_hand(tree: Tree, path: str) -> bool:
    return not (GENERATED.search(tree.text(path)[:300]) or tree.has(f"{path}.in"))


def _edits(tree: Tree, makefile: Makefile, every: list[Makefile], wanted: Wanted) -> Iterator[Edit]:
    served: set[str] = set()
    for rule, target, command in _explicit_commands(makefile):
        own = {
            source: flags
            for source, flags in wanted.items()
            if any(tree.means(command.folder, word, source) for word in command.sources)
        }
        served |= own.keys()
        if len(rule.targets) == 1 or (command.links and not command.has_one_source):
            yield from commands.with_flags(tree, command, own, _swapped)
        elif command.has_one_source:
            for flags in own.values():
                yield from _by_name(rule, command, "$(@F)", posixpath.basename(target), flags)
    lines = []
    for source, flags in wanted.items():
        if source in served or not _builds(tree, makefile, every, source):
            continue
        found = list(_pattern_commands(makefile, source))
        for rule, command in found:
            if command.has_one_source:
                yield from _in_pattern(tree, makefile, rule, command, source, flags)
        if not found and (variable := BUILT_IN_RULES.get(Path(source).suffix)):
            objects = [w for w in _words_for(tree, makefile, source) if w.endswith(".o")]
            if objects:
                lines.append(for_objects(" ".join(objects), variable, flags))
    if lines:
        yield tree.appended(makefile.path, lines)


def _explicit_commands(makefile: Makefile) -> Iterator[tuple[Rule, str, Command]]:
    prerequisites: dict[str, list[str]] = defaultdict(list)
    for rule in makefile.rules:
        for target in rule.targets:
            prerequisites[target] += rule.prerequisites
    for rule in makefile.rules:
        for target in () if rule.is_pattern or not rule.recipe else rule.targets:
            needs = list(dict.fromkeys([*rule.prerequisites, *prerequisites[target]]))
            automatic = {"@": target, "*": posixpath.splitext(target)[0], "<": "".join(needs[:1])}
            automatic |= dict.fromkeys("^+?", " ".join(needs))
            yield from ((rule, target, one) for one in makefile.commands(rule, automatic))


def _pattern_commands(makefile: Makefile, source: str) -> Iterator[tuple[Rule, Command]]:
    suffix, name = Path(source).suffix, posixpath.basename(source).replace(" ", "\\ ")
    for rule in makefile.rules:
        if rule.is_pattern and "".join(rule.prerequisites[:1]).endswith(f"%{suffix}"):
            automatic = {"@": f"{stem(name)}.o", "*": stem(name), "<": name}
            automatic |= dict.fromkeys("^+?", " ".join([name, *rule.prerequisites[1:]]))
            yield from ((rule, command) for command in makefile.commands(rule, automatic))


def _builds(tree: Tree, makefile: Makefile, every: list[Makefile], source: str) -> bool:
    """A source that no Makefile names, as with `$(shell find)`, is the nearest one's."""
    naming = [one.path for one in every if _words_for(tree, one, source)]
    return makefile.path in (naming or nearest_above(source, (one.path for one in every)))


def _words_for(tree: Tree, makefile: Makefile, source: str) -> list[str]:
    """Its names for the source and for the source's object."""
    suffix = Path(source).suffix
    return sorted(
        word
        for word in makefile.mentions
        if (word.endswith(".o") or language(word))
        and tree.means(makefile.folder, re.sub(r"\.o$", suffix, word), source)
    )


def _in_pattern(
    tree: Tree,
    makefile: Makefile,
    rule: Rule,
    command: Command,
    source: str,
    flags: tuple[str, ...],
) -> Iterator[Edit]:
    name, words = posixpath.basename(source), shlex.join(flags)
    if "," in words:  # It would end an argument of `if`.
        words = f"$(strip {words})"
    if not PLAIN_NAME.fullmatch(name):  # It could be no part of a variable's name.
        yield command.followed_by(f"$(if $(findstring /{name}/,/$</),{words})")
    elif len(tree.named(name)) == 1:
        yield from _by_name(rule, command, "$(<F)", name, flags)
    else:
        is_this = f"$(filter $(abspath {seen_from(makefile.path, source)}),$(abspath $<))"
        yield command.followed_by(f"$(if {is_this},{words})")


def _by_name(
    rule: Rule, command: Command, key: str, name: str, flags: tuple[str, ...]
) -> Iterator[Edit]:
    for line in (HEADING, f"{VARIABLE}_{name} += {shlex.join(flags)}"):
        yield Edit(rule.file, rule.start, rule.start, f"{line}\n")
    if (reference := f"$({VARIABLE}_{key})") != command.words[-1].text:
        yield command.followed_by(reference)


def _swapped(word: Word, objects: dict[str, str]) -> str | None:
    if unquoted(word.text) in objects:
        return objects[unquoted(word.text)]
    if any(" " in source for source in objects):  # make's functions part words there.
        return None
    text = f"$(wildcard {word.text})" if "*." in word.text else word.text
    for source, new in objects.items():
        text = f"$(patsubst {source},{new},{text})"
    return text
