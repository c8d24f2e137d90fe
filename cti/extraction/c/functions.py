"""A function as a hook or a wrapper must know it, and its loops."""

import re
from collections.abc import Collection, Iterator

from cti.extraction.c import outlining, placing
from cti.extraction.c.contents import Function, Parameter
from cti.source.c import text
from cti.source.c.libclang import CType, Cursor
from cti.source.edits import Edit

TEMPLATE_PARAMETERS = ("TEMPLATE_TYPE_PARAMETER", "TEMPLATE_NON_TYPE_PARAMETER")
CLASSES = ("STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE")
REFERENCES = {"LVALUEREFERENCE": "reference", "RVALUEREFERENCE": "move"}
MOVE_OUT = "Move its hot loop into a plain function."


def describe(
    cursor: Cursor, body: Cursor, language: str, sampled: Collection[int] | None
) -> Function:
    owner = cursor.parent if cursor.parent and cursor.parent.kind in CLASSES else None
    template, class_template = _template(cursor), _template(owner) if owner else ()
    is_generic = bool(template or class_template)
    declared = [child for child in cursor.children if child.kind == "PARM_DECL"]
    declared = cursor.arguments or declared
    types = cursor.type.parameters or [parameter.type for parameter in declared]
    names = [parameter.name or f"cti_unnamed_{n}" for n, parameter in enumerate(declared)]
    result = cursor.result_type
    can_outline = placing.has_room(cursor) and text.of(body.span).startswith(b"{")
    return Function(
        qualified_name=_qualified(cursor),
        body=body.span.start + 1,
        parameters=tuple(
            _parameter(*each, as_written=is_generic or language == "c")
            for each in zip(names, declared, types, strict=False)
        ),
        result=None if result.kind in ("VOID", *REFERENCES) else _spelled(result.spelling),
        returns_record=result.kind == "RECORD" or is_generic,
        repairs=tuple(
            edit for pair in zip(names, declared, strict=True) for edit in _repairs(*pair)
        ),
        owner=owner.name if owner else None,
        has_object=owner is not None and not cursor.is_static,
        is_public=cursor.is_public,
        class_template=class_template,
        template=template,
        loops=tuple(outlining.loops(cursor, body, language, sampled)) if can_outline else (),
        obstacle=_obstacle(cursor, body),
    )


def _obstacle(cursor: Cursor, body: Cursor) -> str | None:
    head = text.content(cursor.span.file)[cursor.span.start : body.span.start]
    if cursor.name == "main":
        return "It is the whole program."
    if not text.of(body.span).startswith(b"{") or body.span.file != cursor.span.file:
        return f"A macro writes it. {MOVE_OUT}"
    if cursor.kind in ("CONSTRUCTOR", "DESTRUCTOR") or re.match(r"operator\b(?!\(\))", cursor.name):
        return f"It is a constructor, a destructor or an operator. {MOVE_OUT}"
    if b"..." in head:
        return f"It takes any number of arguments. {MOVE_OUT}"
    if re.search(rb"\bconst(expr|eval)\b", head) or cursor.result_type.kind == "AUTO":
        return "It is constexpr, or its result is `auto`. Spell out a plain result type."
    return None


def _qualified(cursor: Cursor) -> str:
    parent = cursor.parent
    if parent and parent.kind == "CLASS_TEMPLATE":
        return f"{parent.qualified_name}::{cursor.name}"
    return cursor.qualified_name


def _template(cursor: Cursor) -> tuple[str, ...]:
    if cursor.kind not in ("FUNCTION_TEMPLATE", "CLASS_TEMPLATE"):
        return ()
    found = (child for child in cursor.children if child.kind in TEMPLATE_PARAMETERS)
    return tuple("typename " * (c.kind == TEMPLATE_PARAMETERS[0]) + c.name for c in found)


def _parameter(name: str, declared: Cursor, of: CType, *, as_written: bool) -> Parameter:
    spelling = _spelled(declared.written_type if as_written else of.spelling)
    if of.kind == "LVALUEREFERENCE":
        return Parameter(name, re.sub(r" ?\(&\)| ?&$", "", spelling), "reference")
    if of.kind == "RVALUEREFERENCE":
        return Parameter(name, spelling.removesuffix("&&").strip(), "move")
    return Parameter(
        name, spelling, "pointer" if of.kind.endswith(("POINTER", "ARRAY")) else "value"
    )


def _spelled(spelling: str) -> str:
    return spelling.replace("(anonymous namespace)::", "")


def _repairs(name: str, parameter: Cursor) -> Iterator[Edit]:
    span = parameter.span
    if not parameter.name:
        yield Edit(span.file, parameter.offset, parameter.offset, f" {name} ")
    if found := re.search(rb"\bregister\b", text.of(span)):
        yield Edit(span.file, span.start + found.start(), span.start + found.end(), "")
