"""Reading one statement of a specification part into its scope."""

import itertools
import re
import string
from collections.abc import Callable

from cti.extraction.fortran import code as codes
from cti.extraction.fortran.code import GROUP, NAME, match
from cti.extraction.fortran.scopes import Declaration, Entity, Scope, Use
from cti.extraction.fortran.statements import Statement

LENGTH = rf"\*(?:\d+|{GROUP})"
TYPE = (
    rf"(?:integer|real|complex|logical|character)(?:{LENGTH}|{GROUP})?"
    rf"|doubleprecision|doublecomplex|byte|(?:type|class|procedure){GROUP}"
)
ATTRIBUTE = (
    rf"dimension|allocatable|pointer|target|save|external|intrinsic|optional|value|volatile"
    rf"|asynchronous|contiguous|protected|(?:intent|bind){GROUP}"
)
ITEM = rf"({NAME})({GROUP})?(?:\[~*\])?({LENGTH})?([=/].*)?"
FORMULA = re.compile(rf"({NAME})\(((?:{NAME}(?:,{NAME})*)?)\)=(?!>)(.*)")
OPERATORS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}


def declare(scope: Scope, statement: Statement) -> bool:
    """False for a statement that declares nothing."""
    declaration, code = Declaration("other", [statement]), statement.code
    if statement.is_include:
        declaration.kind = "include"
    elif statement.is_directive:
        if found := re.fullmatch(r"!\$omp threadprivate *\((.*)\)", code):
            _bundle(scope, declaration, "threadprivate", _with_members(scope, found[1]))
        elif not re.match(r"!\$(omp|acc) (declare|routine|requires)|!\S+ attributes", code):
            return False
    elif not (_list(scope, declaration, code) or _other(scope, declaration, code)):
        return False
    scope.declarations.append(declaration)
    return True


def take_formulas(scope: Scope, is_array: Callable[[str], bool]) -> None:
    """Statement functions look like assignments to elements, and so begin the body at first."""
    while (
        scope.body and (found := FORMULA.fullmatch(scope.body[0].code)) and not is_array(found[1])
    ):
        scope.declarations.append(declaration := Declaration("formula", [scope.body.pop(0)]))
        entity = note(scope.entity(found[1]), declaration)
        entity.attributes.add("formula")
        entity.words |= codes.names(f"{found[2]} {found[3]}")
        entity.calls = {m.name for m in codes.mentions(found[3]) if m.arguments is not None}
        while scope.body and scope.body[0].code.startswith("format("):
            scope.declarations.append(Declaration("format", [scope.body.pop(0)]))


def generic_name(code: str) -> str:
    """An operator has two spellings."""
    return re.sub(r"\.\w+\.", lambda found: OPERATORS.get(found[0], found[0]), code)


def type_words(spelled: str) -> set[str]:
    return codes.names(spelled[spelled.find("(") :]) if "(" in spelled else set()


def note(entity: Entity, declaration: Declaration, code: str = "") -> Entity:
    entity.declarations.append(declaration)
    declaration.items.append((entity.name, code))
    return entity


def _list(scope: Scope, declaration: Declaration, code: str) -> bool:
    if found := match(rf"({TYPE})(?:(.*?)::|,?)([a-z].*)", code):
        kind, attributes = found[0], codes.split(found[1])[1:]
    elif found := match(rf"()({ATTRIBUTE})(?:::)?([a-z/].*)", code):
        kind, attributes = "", [found[1]]
    else:
        return False
    declaration.kind = "type" if kind else "attribute"
    declaration.head = f"{', '.join(filter(None, [kind, *attributes]))} :: "
    for item in codes.split(found[2]):
        if parts := match(ITEM, item):
            entity = note(scope.entity(parts[0]), declaration, item)
            entity.type = (
                re.sub(r"[*(].*", "", kind) + parts[2] if parts[2] else kind or entity.type
            )
            entity.words |= type_words(kind) | codes.names(" ".join(parts[1:]))
            for attribute in attributes:
                _apply(entity, attribute)
            entity.bounds = parts[1][1:-1] or entity.bounds
            entity.attributes |= {"data"} if parts[3] else set()
            entity.attributes |= {"external"} if kind.startswith("procedure") else set()
    return True


def _apply(entity: Entity, attribute: str) -> None:
    word, _, inner = attribute.removesuffix(")").partition("(")
    if word in ("public", "private"):
        entity.scope.access[entity.name] = word == "private"
    elif word == "dimension":
        entity.bounds = inner or entity.bounds
        entity.words |= codes.names(inner)
    else:
        entity.attributes.add(inner if word == "intent" else word)


def _other(scope: Scope, declaration: Declaration, code: str) -> bool:
    if found := match(rf"use(?:,\w+::|::)?({NAME})(,only:|,)?(.*)", code):
        _use(scope, declaration, *found)
    elif code.startswith("implicit"):
        declaration.kind = "implicit"
        _implicit(scope, code.removeprefix("implicit"))
    elif found := match(r"(public|private)(?:::)?(.*)", code):
        declaration.kind, declaration.head = "access", f"{found[0]} :: "
        declaration.items = [(generic_name(item), item) for item in codes.split(found[1])]
        listed = [name for name, _ in declaration.items] or [""]
        scope.access |= dict.fromkeys(listed, found[0] == "private")
    elif found := match(rf"parameter({GROUP})", code):
        declaration.kind, declaration.head = "parameter", "parameter ("
        for item in codes.split(found[0][1:-1]):
            name, _, value = item.partition("=")
            note(scope.entity(name), declaration, item).attributes.add("parameter")
            scope.entity(name).words |= codes.names(value)
    elif found := match(r"(common|namelist)(.*)", code):
        _groups(scope, declaration, *found)
    elif found := match(r"(data|equivalence)(.+)", code):
        _bundle(scope, declaration, *found)
    elif code == "save":
        scope.saves_all = True
    else:
        return code.startswith(("import", "pointer("))
    return True


def _use(scope: Scope, declaration: Declaration, module: str, separator: str, listed: str) -> None:
    is_only = separator == ",only:"
    declaration.kind, declaration.head = "use", f"use {module}, {'only: ' * is_only}"
    renamed = {}
    for item in codes.split(listed):
        sides = codes.split(generic_name(item), "=>")
        renamed[sides[0]] = sides[-1]
        declaration.items.append((sides[0], item))
    scope.uses.append(Use(module, is_only, renamed, declaration))


def _implicit(scope: Scope, rules: str) -> None:
    if rules.startswith("none"):
        scope.implicit = dict.fromkeys(string.ascii_lowercase, "")
    for rule in codes.split(rules) if not rules.startswith("none") else ():
        kind, _, ranges = rule.removesuffix(")").rpartition("(")
        for letters in filter(None, ranges.split(",")):
            span = (c for c in string.ascii_lowercase if letters[0] <= c <= letters[-1])
            scope.implicit |= dict.fromkeys(span, kind)


def _groups(scope: Scope, declaration: Declaration, kind: str, listed: str) -> None:
    declaration.kind = kind
    parts = codes.split(listed if listed.startswith("/") else f"//{listed}", "/")
    for group, members in zip(parts[1::2], parts[2::2], strict=False):
        if kind == "namelist":
            note(scope.entity(group), declaration).attributes.add(kind)
            scope.entity(group).words |= codes.names(members)
            continue
        for found in filter(None, (match(ITEM, member) for member in codes.split(members))):
            entity = note(scope.entity(found[0]), declaration)
            entity.common, entity.bounds = group, found[1][1:-1] or entity.bounds
            entity.words |= codes.names(found[1])


def _bundle(scope: Scope, declaration: Declaration, kind: str, listed: str) -> None:
    """Its variables stay or go together."""
    declaration.kind = kind
    pending = [item for part in codes.split(listed, "/")[::2] for item in codes.split(part)]
    for item in pending:
        if item.startswith("("):
            pending += itertools.takewhile(_is_no_counter, codes.split(item[1:-1]))
        elif name := codes.root(item):
            note(scope.entity(name), declaration).attributes.add(kind)
    names = {name for name, _ in declaration.items}
    for name in names:
        scope.entity(name).words |= codes.names(listed) - names


def _is_no_counter(item: str) -> bool:
    """In an implied loop, only its limits come after that."""
    return "=" not in codes.flat(item)


def _with_members(scope: Scope, listed: str) -> str:
    """In the place of each common block."""

    def members(block: re.Match[str]) -> str:
        return ",".join(e.name for e in scope.entities.values() if e.common == block[1])

    return re.sub(r"/(.*?)/", members, listed.replace(" ", ""))
