"""What a copy of a method needs from the source file that it stood in."""

import re
from collections.abc import Iterator, Sequence

from cti.source.c import text
from cti.source.c.libclang import Cursor
from cti.source.classes import written
from cti.source.classes.description import SOURCES, Remark
from cti.source.model import Span

DIRECTIVE = re.compile(rb"^[ \t]*(?:\xef\xbb\xbf)?(#(?:[^\n]*\\\r?\n)*[^\n]*)", re.MULTILINE)
ALWAYS = ("USING_DIRECTIVE", "USING_DECLARATION", "NAMESPACE_ALIAS")


def needed(
    tops: Sequence[Cursor], bodies: Sequence[Cursor], header: str
) -> tuple[list[str], list[Remark]]:
    """Its directives, and the declarations that `bodies` reach, in their order."""
    files = [body.span.file for body in bodies if body.span.file.endswith(SOURCES)]
    pieces: list[str] = []
    refusals: list[Remark] = []
    for file in dict.fromkeys(file for file in files if file != header):
        declarations = list(_declarations([top for top in tops if top.span.file == file], ""))
        reached = _reached([top for top, _ in declarations], bodies)
        found = {
            directive.start(1): written.of(Span(file, 0, *directive.span(1))).strip()
            for directive in DIRECTIVE.finditer(text.content(file))
            if not any(
                top.span.start < directive.start(1) < top.span.end for top, _ in declarations
            )
        }
        for top, wrapper in declarations:
            if top.kind in ALWAYS or top.span in reached:
                if (
                    top.kind == "VAR_DECL"
                    and not top.is_external
                    and "const" not in top.type.spelling
                ):
                    reason = f"a control function uses {top.name}, which no other file can reach"
                    refusals.append(Remark(top.span, f"{reason}. Make it a member of the class."))
                found[top.span.start] = wrapper.replace("@", _repeated(top)) or _repeated(top)
        pieces += [found[offset] for offset in sorted(found)]
    return pieces, refusals


def _declarations(cursors: Sequence[Cursor], wrapper: str) -> Iterator[tuple[Cursor, str]]:
    for cursor in cursors:
        if cursor.kind == "NAMESPACE":
            name = f"{cursor.name} " if cursor.name.isidentifier() else ""
            inner = (wrapper or "@").replace("@", f"namespace {name}{{\n@\n}}")
            yield from _declarations(cursor.children, inner)
        else:
            yield cursor, wrapper


def _reached(tops: list[Cursor], bodies: Sequence[Cursor]) -> set[Span]:
    pending, reached = list(bodies), set()
    free = [top for top in tops if top.kind not in ("CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR")]
    while pending:
        for part in written.walk(pending.pop()):
            if (target := part.referenced) is None:
                continue
            place = target.span
            for top in free:
                is_inside = top.span.start <= place.start < top.span.end
                if top.span not in reached and top.span.file == place.file and is_inside:
                    reached.add(top.span)
                    pending.append(top)
    return reached


def _repeated(top: Cursor) -> str:
    """What the linker can find is only declared."""
    body = written.body(top) if top.kind == "FUNCTION_DECL" else None
    head = Span(top.span.file, 0, top.span.start, body.span.start if body else top.span.end)
    if body and top.is_external and not re.search(rb"\b(inline|constexpr)\b", text.of(head)):
        return f"{written.of(head).strip()};"
    if top.kind == "VAR_DECL" and top.is_external:
        return f"extern {written.declarator(top.written_type, top.name)};"
    whole = written.of(top.span)
    return whole if top.kind.startswith("FUNCTION") and whole.endswith("}") else f"{whole};"
