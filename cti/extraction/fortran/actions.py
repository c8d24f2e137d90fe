"""What an executable statement does."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.code import GROUP, NAME, Mention, match

ASSIGNMENT = rf"(({NAME})(?:{GROUP}|\[~*\]|%{NAME})*)=(>?)([^,]*)"
TRANSFERS = "read|write|open|close|inquire|rewind|backspace|endfile|flush|wait"
OPENERS = ("do", "if", "select", "where", "forall", "associate", "block", "critical")
CLAUSE = re.compile(r"(\w*) *\((?:[^(),:]*:|(?:static|dynamic|guided|auto|runtime)\b)?([^()]*)\)")
NO_LISTS = ("default", "proc_bind", "critical")
IMPLIED_COUNTER = re.compile(rf",({NAME})=[^=()]*,")


@dataclass(frozen=True)
class Action:
    kind: str
    text: str = ""
    """Its expressions, without keywords."""
    condition: str = ""
    """Of the `if`, `where` or `forall` before it."""
    target: str = ""
    """What it assigns to, or the procedure that it calls, or what it makes private."""
    counters: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    """Where it may jump. For a `do`, where it ends."""
    name: str = ""
    """Of its construct."""

    @cached_property
    def mentions(self) -> list[Mention]:
        return [
            *codes.mentions(f"{self.condition} {self.target} {self.text} {' '.join(self.counters)}")
        ]

    @cached_property
    def names(self) -> set[str]:
        return {mention.name for mention in self.mentions if not mention.is_member}

    @cached_property
    def sets(self) -> set[str]:
        """The variables to which it surely gives a whole new value."""
        is_sure = self.kind == "assignment" and not self.condition
        return {*self.counters, *[self.target] * is_sure} - self.indices

    @property
    def indices(self) -> set[str]:
        """Of a `forall` or `do concurrent`. They only hide the variables of their names."""
        is_counted = self.kind == "do" and not self.text.startswith("(")
        return set() if is_counted else set(self.counters)

    @cached_property
    def reads(self) -> set[str]:
        if self.kind == "assignment" and re.fullmatch(NAME, self.target):
            return codes.names(f"{self.condition} {self.text}")
        if self.kind == "directive" or (self.kind == "do" and not self.text.startswith("(")):
            return codes.names(self.text)
        return self.names - set(self.counters)

    @property
    def items(self) -> list[str]:
        """What stands in its first brackets."""
        found = match(rf"({GROUP}).*", self.text)
        return codes.split(found[0][1:-1]) if found else []


def of(code: str) -> Action:
    if code.startswith("!"):
        clauses = [(word, inner) for word, inner in CLAUSE.findall(code) if word not in NO_LISTS]
        own = ",".join(inner for word, inner in clauses if word == "private")
        return Action("directive", ",".join(i for w, i in clauses if w != "private"), target=own)
    if code.startswith("#"):
        return Action("include")
    if named := match(rf"({NAME}):(?!:)(.*)", code):
        return replace(of(named[1]), name=named[0])
    if found := match(ASSIGNMENT, code):
        return Action("pointing" if found[2] else "assignment", found[3], target=found[0])
    return _construct(code) or _jump(code) or _simple(code)


def _construct(code: str) -> Action | None:
    if found := match(rf"if({GROUP})then", code):
        return Action("if", found[0])
    if found := match(rf"if({GROUP})(\d+,\d+,\d+)", code):
        return Action("goto", found[0], labels=_labels(found[1]))
    if found := match(rf"(if|where|forall)({GROUP})(.*)", code):
        counters = _indices(found[1]) if found[0] == "forall" else ()
        if not found[2]:
            return Action(found[0], found[1], counters=counters)
        inner = of(found[2])
        return replace(inner, condition=f"{found[1]} {inner.condition}", counters=counters)
    if found := match(rf"do(\d*),?({NAME})=(.*)", code):
        return Action("do", found[2], counters=(found[1],), labels=_labels(found[0]))
    if found := match(rf"do(\d*),?(?:(while|concurrent)({GROUP}).*)?", code):
        counters = _indices(found[2]) if found[1] == "concurrent" else ()
        return Action("do", found[2], counters=counters, labels=_labels(found[0]))
    if found := match(rf"select(?:case|type|rank)({GROUP})", code):
        return Action("select", found[0])
    if found := match(rf"(?:elseif|elsewhere|case|typeis|classis|rank)({GROUP}).*", code):
        return Action("clause", found[0])
    if re.match("else|(case|class|rank)default", code):
        return Action("otherwise")
    if re.match(f"end({'|'.join(OPENERS)})", code):
        return Action("end")
    found = match(rf"(associate|block|critical)({GROUP})?", code)
    return Action(found[0], found[1]) if found else None


def _jump(code: str) -> Action | None:
    if found := match(r"goto(\d+)", code):
        return Action("goto", labels=_labels(found[0]))
    if found := match(rf"goto({GROUP}),?(.*)", code):
        return Action("branch", found[1], labels=_labels(found[0]))
    if found := match(r"(exit|cycle)(.*)", code):
        return Action(found[0], name=found[1])
    if found := match(r"(?:error)?(return|stop|goto|assign|entry|pause)(.*)", code):
        kind = "assign" if found[0] == "goto" else found[0]
        return Action(kind, found[1] * (kind != "entry"), name=found[1].partition("(")[0])
    return None


def _simple(code: str) -> Action:
    if found := match(rf"call(.*?)({GROUP})?", code):
        returns = " ".join(re.findall(r"[(,][*&](\d+)", found[1]))
        return Action("call", "".join(found), target=found[0], labels=_labels(returns))
    if found := match(r"(print|read(?!\())(.+)", code):
        form, *items = codes.split(found[1])
        return Action(found[0].replace("print", "write"), f"(*,{form}){','.join(items)}")
    if found := match(rf"({TRANSFERS}|allocate|deallocate|nullify)(.*)", code):
        jumps = " ".join(re.findall(r"[(,](?:end|err|eor)=(\d+)", found[1]))
        return Action(found[0], found[1], labels=_labels(jumps))
    if code.startswith(("format(", "continue")):
        return Action(code.partition("(")[0])
    return Action("other", code)


def _labels(text: str) -> tuple[str, ...]:
    return tuple(label.lstrip("0") for label in re.findall(r"\d+", text))


def _indices(header: str) -> tuple[str, ...]:
    parts = (match(rf"(?:.*::)?({NAME})=(?!=).*", part) for part in codes.split(header[1:-1]))
    return tuple(found[0] for found in parts if found)
