"""Reading a Makefile, with what it includes, without running make."""

import posixpath
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from cti.patching.build_files import commands
from cti.patching.build_files.commands import Command
from cti.patching.build_files.tree import Tree, joined, words_of
from cti.patching.build_files.variables import MAX_CHARACTERS, Variables, without_references

LINE = re.compile(r"(?:\\\r?\n|[^\n])+")
ASSIGNMENT = re.compile(r"(?:(?:override|export)\s+)*([^\s:=+?]+)\s*(\+|\?|:{0,2})=\s*(.*)")
CONDITION = re.compile(r"(ifn?eq|ifn?def|else|endif)\b")
SUFFIX_RULE = re.compile(r"(\.\w+)(\.\w+)")


@dataclass(frozen=True)
class Rule:
    """Suffix rules and static pattern rules are given as pattern rules."""

    file: str
    start: int
    targets: tuple[str, ...]
    prerequisites: tuple[str, ...]
    recipe: list[tuple[int, int]]

    @property
    def is_pattern(self) -> bool:
        return any("%" in target for target in self.targets)


class Makefile:
    """Both branches of each condition are read: the command line may choose either."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.path, self.folder = path, posixpath.dirname(path)
        self.rules: list[Rule] = []
        self._tree = tree
        self._texts: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._variables = Variables(tree.root / self.folder, self._values)
        self._read(path)

    @cached_property
    def mentions(self) -> set[str]:
        """The words in its variables and prerequisites."""
        values = (self._variables.expand(value) for value in self._values.values())
        words = (word for value in values for word in words_of(value))
        return {*words, *(word for rule in self.rules for word in rule.prerequisites)}

    def commands(self, rule: Rule, automatic: Mapping[str, str]) -> Iterator[Command]:
        variables = Variables(self._variables.folder, ChainMap(dict(automatic), self._values))

        def expand(word: str) -> str:
            is_pattern = "*." in word.replace("$*", "")
            return variables.expand(f"$(wildcard {word})" if is_pattern else word)

        for span in rule.recipe:
            yield from commands.find(rule.file, self.folder, self._texts[rule.file], span, expand)

    def _read(self, path: str) -> None:
        self._texts[path] = self._tree.text(path)
        rule, is_defining = None, False
        for line in LINE.finditer(self._texts[path]):
            code = re.sub(r"\\\r?\n", " ", line[0]).partition("#")[0].strip()
            if is_defining or re.match(r"define\s", code):
                is_defining = code != "endef"
            elif line[0].startswith("\t") and rule:
                rule.recipe.append(line.span())
            elif code and not CONDITION.match(code):
                rule = self._statement(path, line, code)

    def _statement(self, path: str, line: re.Match[str], code: str) -> Rule | None:
        if assignment := ASSIGNMENT.fullmatch(code):
            self._assign(*assignment.groups())
        elif included := re.fullmatch(r"[-s]?include\s+(.*)", code):
            for word in self._variables.expand(included[1]).split():
                if self._tree.has(other := joined(self.folder, word)) and other not in self._texts:
                    self._read(other)
        elif re.match(r"[^=;:]*:[^=;]*+(;|$)", without_references(code)):
            self.rules.append(self._rule(path, line, code))
            return self.rules[-1]
        return None

    def _assign(self, name: str, kind: str, value: str) -> None:
        if kind == "+":
            value = f"{self._values.get(name, '')} {value}"
        elif kind.startswith(":"):
            value = self._variables.expand(value)
        if kind != "?" or name not in self._values:
            self._values[name] = value.strip()[:MAX_CHARACTERS]

    def _rule(self, path: str, line: re.Match[str], code: str) -> Rule:
        head = self._variables.expand(code.partition(";")[0]).partition("|")[0]
        *_, targets, prerequisites = (words_of(part) for part in re.split(":+", f":{head}"))
        if len(targets) == 1 and (suffixes := SUFFIX_RULE.fullmatch(targets[0])):
            targets, prerequisites = [f"%{suffixes[2]}"], [f"%{suffixes[1]}"]
        recipe = [(line.start() + line[0].index(";") + 1, line.end())] if ";" in code else []
        return Rule(path, line.start(), tuple(targets), tuple(prerequisites), recipe)
