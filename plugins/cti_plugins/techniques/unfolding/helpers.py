"""A helper as it was typed, and whether its text would mean the same in its caller."""

import re
from dataclasses import dataclass
from functools import cached_property

from cti.source import brackets, tree
from cti.source import model as m
from cti.source.edits import ENCODING
from cti.source.loops import written
from cti.source.loops.scope import written_name
from cti.source.loops.written import Text
from cti_plugins.techniques.editing import spelling
from cti_plugins.techniques.unfolding import nests
from cti_plugins.techniques.unfolding.nests import Nest

MAX_LINES = 50
SPECIFIERS = re.compile(
    r"\b(static|inline|extern|__inline(__)?)\b|__attribute__\s*\(\(\s*always_inline\s*\)\)"
)
RESTRICT = re.compile(r"\b(restrict|__restrict(__)?|register)\b\s*")
KNOWS_ITS_PLACE = {"__func__", "__LINE__", "__FILE__", "alloca", "static", "decltype", "typeof"}
OPENS_NO_SCOPE = re.compile(r"\b(extern|namespace)\s*$")


@dataclass(frozen=True)
class Helper:
    function: m.Function
    source: Text

    @cached_property
    def brace(self) -> int:
        return self.source.code.index("{", self.function.span.start)

    @cached_property
    def opening(self) -> int:
        """The offset of its list of parameters."""
        return self.source.opening(self.source.code.rindex(")", 0, self.brace))

    @property
    def code(self) -> str:
        return self.source.code[self.brace : self.function.span.end]

    @property
    def name(self) -> str:
        head = self.source.code[self.function.span.start : self.opening]
        return str(re.findall(r"\w+", head)[-1])

    @property
    def returns(self) -> str:
        head = self.source.code[self.function.span.start : self.opening]
        return " ".join(SPECIFIERS.sub("", head[: head.rindex(self.name)]).split())

    @property
    def parameters(self) -> list[str]:
        """Their declarations, less `restrict`, which would promise more in the caller."""
        listed = (
            brackets.split(one, "=")[0] for one in spelling.arguments(self.source, self.opening)
        )
        return [RESTRICT.sub("", one).strip() for one in listed if one.strip() != "void"]

    @cached_property
    def own_names(self) -> set[str]:
        return {written_name(v.name) for v in tree.find(self.function, m.Variable)}

    @cached_property
    def free_words(self) -> set[str]:
        return written.words(" ".join([self.code, self.returns, *self.parameters])) - self.own_names


def of(nest: Nest, call: m.Call) -> Helper | None:
    function = nest.program.functions[call.function]
    if function is nest.function or not nests.is_plain(function, nest.program, nest.draft):
        return None
    helper = Helper(function, nest.draft.sources[function.span.file])
    inside = list(tree.walk(function))
    is_odd = (
        re.search(r"#|\\|\bsizeof\b(?!\s*\(?\s*(\*|\w+\s*\[|double|float|int))", helper.code)
        or helper.code.count("\n") > MAX_LINES
        or "(" in helper.returns
        or helper.free_words & KNOWS_ITS_PLACE
        or any(isinstance(node, m.Unknown | m.Goto) for node in inside)
        or any(n.is_global and n.name in helper.own_names for n in tree.find(function, m.Name))
        or len(call.arguments) != len(function.parameters)
        or call.function in nest.effects.reached(call.function)
    )
    return None if is_odd or not _means_the_same(nest, helper) else helper


def can_rename(nest: Nest, helper: Helper, names: dict[str, str]) -> bool:
    """Not what a macro takes without being given it, or may use as a member's name."""
    changing = {old for old, new in names.items() if old != new}
    if used := written.words(helper.code) & set(nest.macros.defined):
        members = {field.name for field in tree.find(helper.function, m.Field)}
        return not changing & (nest.macros.reached(used) | members)
    return True


def fits(parameter: m.Variable, argument: m.Expression, given: dict[str, m.Expression]) -> bool:
    """Whether the argument can stand for the parameter without a conversion."""

    def meant(node: m.Node) -> m.Node:
        is_given = isinstance(node, m.Name) and not node.is_global
        return given.get(node.name, node) if is_given else node  # type: ignore[attr-defined]

    def pointed(of: m.Type) -> tuple[m.Type, list[m.Expression | None]] | None:
        match of:
            case m.Array(element, dimensions):
                return element, [dimension.extent for dimension in dimensions[1:]]
            case m.Pointer(m.Array(element, dimensions)):
                return element, [dimension.extent for dimension in dimensions]
        return (of.target, []) if isinstance(of, m.Pointer) else None

    wanted, found = pointed(parameter.type), pointed(argument.type)
    if isinstance(argument, m.Cast) or not (wanted and found):
        return not isinstance(argument, m.Cast) and parameter.type == argument.type
    extents = [tree.transform(extent, meant) for extent in wanted[1]]
    return None not in extents and (wanted[0], extents) == found


def _means_the_same(nest: Nest, helper: Helper) -> bool:
    macros, here, there = nest.macros, nest.function.span, helper.function.span
    free = helper.free_words | macros.reached(helper.free_words) - helper.own_names
    members = {field.name for field in tree.find(helper.function, m.Field)}
    if len(helper.parameters) < len(helper.function.parameters):  # A method names them bare.
        free -= members
    if free & macros.unsure or free & {written_name(name) for name in nest.variables}:
        return False
    for name in (free | members | helper.own_names) & set(macros.defined):
        macro = macros.defined[name]
        if macro.file == there.file and macro.offset > there.start:
            return False
        if macro.file != there.file and macro.file == here.file:
            return False
    if _scopes(nest.source, here.start):
        is_beside = _scopes(nest.source, here.start) == _scopes(helper.source, there.start)
        if not is_beside or here.file != there.file:
            return False
    if "::" in nest.code(nest.function).partition("(")[0].split()[-1]:
        return False
    if here.file != there.file:
        is_header = there.file not in nest.draft.codelet.manifest.sources
        included = there.file.rpartition("/")[2].encode().decode(ENCODING)
        if not (is_header and included in nest.source.text[: here.start]):
            return False
        between = helper.source.code[there.end :] + nest.source.code[: here.start]
    else:
        between = nest.source.code[min(here.end, there.end) : max(here.start, there.start)]
        defined_later = {n for n, one in macros.defined.items() if one.offset > here.start}
        if "include" in between or (there.start > here.start and free & defined_later):
            return False
    declared = (
        set(re.findall(r"(\w+)\s*\(", spelling.outline(between))) if "{" in between else set()
    )
    is_cpp = nest.draft.codelet.language == "c++"
    is_nested = _scopes(helper.source, there.start) != _scopes(nest.source, here.start)
    called = set(re.findall(r"(\w+)\s*\(", helper.code))
    if is_nested and (
        called & helper.free_words - {"for", "if", "while", "return"} or _uses_globals(helper)
    ):
        return False
    return not (is_cpp and (declared & free or re.search(r"\busing\b", between)))


def _uses_globals(helper: Helper) -> bool:
    """Named constants count, though the model holds only their values."""
    code = helper.source.code
    return any(
        node.is_global
        if isinstance(node, m.Name)
        else code[node.span.start : node.span.end][:1].isalpha()
        for node in tree.walk(helper.function.body)
        if isinstance(node, m.Name | m.Constant)
    )


def _scopes(source: Text, offset: int) -> list[int]:
    """The offsets of the named namespaces and classes that are open."""
    braces: list[int] = []
    for brace in re.compile(r"[{}]").finditer(source.code, 0, offset):
        braces = [*braces, brace.start()] if brace[0] == "{" else braces[:-1]
    return [at for at in braces if not OPENS_NO_SCOPE.search(source.code[max(at - 40, 0) : at])]
