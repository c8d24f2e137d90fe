"""What a control function does with data: where it launches kernels, and where it looks itself."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from cti.source.c import text, types
from cti.source.c.libclang import Cursor
from cti.source.classes import algorithms, pointers, written
from cti.source.classes.description import Algorithm, Launch, Operand, Remark, Shared, Use
from cti.source.classes.functions import Functions
from cti.source.classes.pointers import Need
from cti.source.model import Span

ELEMENTS = ("operator[]", "at", "front", "back", "operator*", "operator->")
POINTERS = ("data", "begin", "end", "cbegin", "cend", "operator+", "operator-", "next", "prev")
EXTENTS = ("size", "empty", "capacity")


class Host:
    """Walks one body. `launch` gives the key of what a call launches, if it does."""

    def __init__(
        self,
        functions: Functions,
        launch: Callable[[Cursor], str | None],
        loops: Mapping[Span, tuple[Launch, Sequence[Cursor]]],
        entered: frozenset[str] = frozenset(),
    ) -> None:
        self._functions, self._launch = functions, launch
        self._loops, self._entered = loops, entered
        self.launches: list[Launch] = []
        self.uses: dict[Use, None] = {}
        self.algorithms: list[Algorithm] = []
        self.shared: dict[Shared, None] = {}
        self.ranges: list[Span] = []
        self.on_host: list[Remark] = []
        self.out_of_reach: list[Remark] = []
        self.refusals: list[Remark] = []
        self._declared: dict[int, Span] = {}
        self._roots: list[str] = []
        self._origins: dict[str, str] = {}
        """For a local pointer or reference, the variable that it starts out in."""
        self._through_fields: set[bool] = set()
        """Whether each use of data behind a pointer that is a field writes to them."""
        self._passing: set[int] = set()
        """Variables that stand for data which the host has just fetched."""
        self._into_rows: set[int] = set()
        """The local pointers and references that start out in a vector inside another object."""

    def visit(self, cursor: Cursor, need: Need = "read") -> None:
        parts = cursor.operands
        match cursor.kind:
            case "FOR_STMT" if cursor.span in self._loops:
                launch, given = self._loops[cursor.span]
                self.launches.append(launch)
                for use in given:
                    self.visit(
                        use, "address" if pointers.is_indirect(use.referenced or use) else "read"
                    )
            case "DECL_STMT":
                for variable in cursor.children:
                    self._declared[variable.key] = text.with_semicolon(cursor.span)
                    if variable.kind == "VAR_DECL" and variable.initializer:
                        self._initialized(variable, variable.initializer)
            case "CXX_FOR_RANGE_STMT":
                self._each(*cursor.children[-3:])
            case "DECL_REF_EXPR" | "MEMBER_REF_EXPR":
                self._name(cursor, need)
            case "CXX_THIS_EXPR":
                self.uses[Use("*", True, cursor.span, "member", is_hidden=True)] = None
            case "ARRAY_SUBSCRIPT_EXPR":
                self.visit(parts[0], need)
                self.visit(parts[1])
            case "UNARY_OPERATOR" if cursor.operator[-2:] in ("++", "--"):
                self._assigned(parts[0], need)
            case "UNARY_OPERATOR":
                is_test = cursor.operator == "!" and pointers.is_pointer(
                    written.bare(parts[0]).type
                )
                self.visit(
                    parts[0], "nothing" if is_test else need if cursor.operator in "*&" else "read"
                )
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                self._binary(cursor, need)
            case "CONDITIONAL_OPERATOR":
                self.visit(parts[0])
                for part in parts[1:]:
                    self.visit(part, need)
            case "CALL_EXPR" if cursor.referenced is not None:
                self._call(cursor, cursor.referenced, need)
            case "LAMBDA_EXPR":
                self._passing |= {
                    part.key for part in written.walk(cursor) if part.kind.endswith("DECL")
                }
                self.visit(cursor.children[-1])
            case "CXX_UNARY_EXPR":  # sizeof
                pass
            case "CXX_DELETE_EXPR":
                self.visit(parts[0], "write")
            case _:
                is_test = cursor.type.kind == "BOOL" and any(
                    pointers.is_pointer(p.type) for p in parts
                )
                inner = need if cursor.is_expression else "read"
                for part in cursor.children:
                    self.visit(part, "nothing" if is_test else inner)

    def _each(self, item: Cursor, whole: Cursor, body: Cursor) -> None:
        is_copied = item.type.kind not in types.REFERENCES
        if is_copied:
            self._passing.add(item.key)
        elif written.kind(item) == "vector":
            self._into_rows.add(item.key)
        self.visit(whole, pointers.need_of(item.type))
        count = len(self.launches) + len(self.algorithms)
        self.visit(body)
        is_array = (
            types.library_name(whole.type) in ("vector", "array") or whole.type.kind in types.ARRAYS
        )
        if is_copied and is_array and len(self.launches) + len(self.algorithms) > count:
            self.ranges.append(whole.span)

    def _is_in_row(self, data: Cursor) -> bool:
        """Whether they are in a vector that is neither a variable nor a member, as `m_rows[k]`."""
        data = written.bare(data)
        named, parts = data.referenced, data.operands
        is_vector = types.library_name(data.type) == "vector"
        match data.kind:
            case "DECL_REF_EXPR":
                return named is not None and named.key in self._into_rows
            case "MEMBER_REF_EXPR" if is_vector:
                return not self._path(data)
            case "ARRAY_SUBSCRIPT_EXPR" | "CALL_EXPR" if is_vector:
                return data.kind != "CALL_EXPR" or data.name in ELEMENTS
            case "CONDITIONAL_OPERATOR":
                return any(map(self._is_in_row, parts[1:]))
        return bool(parts) and self._is_in_row(parts[0])

    def _initialized(self, variable: Cursor, value: Cursor) -> None:
        is_alias = pointers.is_pointer(variable.type) or variable.type.kind in types.REFERENCES
        count = len(self._roots)
        self.visit(value, "address" if is_alias else "read")
        self._origins.pop(variable.name, None)
        if is_alias and self._is_in_row(value):
            self._into_rows.add(variable.key)
        is_chosen = any(part.kind == "CONDITIONAL_OPERATOR" for part in written.walk(value))
        if is_alias and self._roots[count:] and not is_chosen:
            self._origins[variable.name] = self._roots[count]

    def _binary(self, cursor: Cursor, need: Need) -> None:
        left, right = cursor.operands
        if cursor.operator.endswith("=") and cursor.operator not in ("==", "!=", "<=", ">="):
            self._assigned(left, "nothing")
            self.visit(right, "address" if pointers.is_pointer(right.type) else "read")
            return
        for part in (left, right):
            if pointers.is_pointer(part.type):
                self.visit(part, need if pointers.is_pointer(cursor.type) else "nothing")
            else:
                self.visit(part)

    def _assigned(self, target: Cursor, need: Need) -> None:
        """Moving a pointer leaves its data alone."""
        if not pointers.is_pointer(target.type):
            self.visit(target, "write")
        elif need in ("read", "write") and (name := written.bare(target)).kind == "DECL_REF_EXPR":
            self._name(name, need)

    def _name(self, cursor: Cursor, need: Need) -> None:
        declaration = cursor.referenced
        owner = written.owner(cursor)
        if declaration is None or declaration.kind not in ("VAR_DECL", "PARM_DECL", "FIELD_DECL"):
            if owner:
                self.visit(owner, need)
            return
        if declaration.key in self._passing:
            return
        self._functions.needs_private |= declaration.is_private
        is_member = declaration.kind == "FIELD_DECL"
        name = self._path(cursor) if is_member else cursor.name
        is_indirect = (
            pointers.is_pointer(declaration.type) or declaration.type.kind in types.REFERENCES
        )
        writes = need == "write" and not types.is_const(declaration.type)
        if is_member and is_indirect and need in ("read", "write"):
            self._through_fields.add(writes)
        if not name:
            if is_indirect and need in ("read", "write"):  # A struct's pointer may lead anywhere.
                self.uses[Use(cursor.name, writes, _as_written(cursor), "indirect")] = None
            self.visit(cursor.operands[0], need)
            return
        self._roots.append(self._origins.get(name, name))
        if need == "address" and not is_indirect:
            self.shared[Shared(name, self._declared.get(declaration.key))] = None
        if need in ("read", "write"):
            kind: Literal["indirect", "member", "local"]
            kind = "indirect" if is_indirect else "member" if is_member else "local"
            self.uses[Use(name, writes, _as_written(cursor), kind)] = None

    def _path(self, member: Cursor) -> str:
        """The fields of a member that holds vectors or pointers go to the device one by one."""
        if (owner := written.owner(member)) is None:
            return member.name
        owner = written.bare(owner)
        if self._functions.records.is_plain(owner.type) or owner.type.kind != "RECORD":
            return ""
        outer = self._path(owner) if owner.kind == "MEMBER_REF_EXPR" else ""
        return f"{outer}.{member.name}" if outer else ""

    def _call(self, cursor: Cursor, callee: Cursor, need: Need) -> None:
        self._functions.needs_private |= callee.is_private
        arguments = [argument for argument in cursor.arguments if argument.span.file]
        first = cursor.operands[0] if cursor.operands else cursor
        is_method = first.kind == "MEMBER_REF_EXPR" and first.name == callee.name
        owner = [given] if is_method and (given := written.owner(first)) else []
        if key := self._launch(cursor):
            operands = tuple(map(self._operand, arguments, callee.arguments))
            self.launches.append(Launch(key, _as_written(written.bare(first)), operands))
        elif callee.is_library and self._library(cursor, callee, [*owner, *arguments], need):
            pass
        else:
            if callee.kind == "CXX_METHOD" and self._functions.is_own(callee):
                self._hidden(cursor, self._functions.overrider(callee), need)
            elif callee.kind == "CXX_METHOD" and not is_method:
                owner, arguments = arguments[:1], arguments[1:]
            for part in owner:
                self.visit(part, "read" if callee.is_const_method else "write")
            taken = callee.type.parameters
            for place, argument in enumerate(arguments):
                self.visit(
                    argument,
                    pointers.need_of(taken[place] if place < len(taken) else argument.type),
                )

    def _operand(self, argument: Cursor, parameter: Cursor) -> Operand:
        is_shared, count = pointers.is_indirect(parameter), len(self._roots)
        self.visit(argument, "address" if is_shared else "read")
        root = self._roots[count] if is_shared and self._roots[count:] else ""
        if is_shared and pointers.is_unsized(argument):
            reason = f"the size of what {written.of(argument.span)} points to is not known"
            fix = 'Use a std::vector, or a parameter with [[size("n")]]'
            self.refusals.append(Remark(argument.span, f"{reason}. {fix}."))
        elif is_shared and self._is_in_row(argument):
            reason = f"{written.of(argument.span)} is in a vector that another object holds"
            fix = "Make that vector a member or a variable of its own, or keep all rows in one"
            self.out_of_reach.append(
                Remark(argument.span, f"{reason}, which Vulkan's copies cannot follow. {fix}.")
            )
        return Operand(root, re.sub(r"\s+", "", written.of(argument.span)))

    def _library(self, cursor: Cursor, callee: Cursor, parts: list[Cursor], need: Need) -> bool:
        name, kinds = callee.name, [types.library_name(part.type) for part in parts]
        needs: list[Need]
        holds = [
            k in ("vector", "array") or pointers.is_pointer(p.type)
            for k, p in zip(kinds, parts, strict=True)
        ]
        if name == "swap" and all(holds) and "array" not in kinds:
            needs = ["address", "address"]
        elif name in (*ELEMENTS, *POINTERS, *EXTENTS) and holds[:1] == [True]:
            needs = ["nothing" if name in EXTENTS else need]
        elif callee.kind == "CONSTRUCTOR" and pointers.is_pointer(cursor.type):
            needs = [need]
        elif (found := algorithms.find(self._functions, cursor, name, parts)) is None:
            return False
        elif isinstance(found, Remark):
            self.on_host.append(found)
            return False
        else:
            self.algorithms.append(found)
            needs = ["address" if pointers.is_pointer(part.type) else "read" for part in parts]
        for place, part in enumerate(parts):
            self.visit(part, needs[place] if place < len(needs) else "read")
        return True

    def _hidden(self, call: Cursor, method: Cursor, need: Need) -> None:
        """A method that stays as it is touches members out of sight."""
        body = written.body(method.definition) if method.definition else None
        if method.identity in self._entered:
            return
        inner = Host(self._functions, lambda _: None, {}, self._entered | {method.identity})
        needs_private = self._functions.needs_private
        if body:
            inner.visit(body)
        self._functions.needs_private = needs_private
        is_lent = need == "write" and pointers.need_of(method.result_type) == "write"
        members = (use for use in inner.uses if use.kind == "member")
        touched = [(use.variable, use.writes or is_lent) for use in members]
        touched += [("*", writes or is_lent) for writes in sorted(inner._through_fields)]
        touched += [(shared.variable, True) for shared in inner.shared if not shared.declared]
        if need == "address":
            self.shared.update(
                (Shared(variable), None) for variable, _ in touched if variable != "*"
            )
        for variable, writes in touched if body else [("*", True)]:
            self.uses[Use(variable, writes, call.span, "member", is_hidden=True)] = None


def _as_written(name: Cursor) -> Span:
    """In a macro's argument, the name's own place."""
    span, start = name.span, name.offset_as_written
    if text.of(span).endswith(name.name.encode()):
        return span
    return dataclasses.replace(span, start=start, end=start + len(name.name))
