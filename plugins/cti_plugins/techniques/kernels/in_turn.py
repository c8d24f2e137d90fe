"""Coarsening by a loop around the kernel's body, which does the items one after the other."""

import re

from cti.source import model as m
from cti.source import tree
from cti.source.edits import Edit
from cti_plugins.techniques.editing import layout
from cti_plugins.techniques.kernels import items as work_items
from cti_plugins.techniques.kernels.items import Items
from cti_plugins.techniques.kernels.kernel import Kernel
from cti_plugins.techniques.outcomes import RefusedError


def edits(kernel: Kernel, items: Items, factor: int) -> list[Edit]:
    text, item = kernel.text, kernel.fresh("item")
    start, end = _first_repeated(kernel, items), kernel.function.span.end - 1
    opening = text.code[kernel.function.span.start : start]
    if text.code[end] != "}" or opening.count("{") - opening.count("}") != 1:
        raise RefusedError("a block or a macro is in the way of a loop around its body")
    span = items.query.span
    if items.dimension:
        index = text.replace(span, f"{work_items.scaled(kernel, items, factor)} + {item}")
    else:
        index = text.insert(span.end, f" + {item} * {work_items.launched_in_code(kernel)}")
    indent = text.indentation(start)
    loop = [
        f"{indent}#pragma unroll",
        f"{indent}for (int {item} = 0; {item} < {factor}; {item}++) {{",
    ]
    # Blank lines stay blank, and a line that a backslash continues may be inside a string.
    lines = re.compile(r"(?<!\\\n)(?<!\\\r\n)^(?=[ \t]*\S)", re.MULTILINE)
    first = text.line_start(start) if text.starts_line(start) else start
    deeper = [
        text.insert(n.start(), kernel.indent_step) for n in lines.finditer(text.text, first, end)
    ]
    return [
        layout.above(text, start, loop),
        *deeper,
        index,
        *_continues(kernel, items),
        layout.above(text, end, [indent + "}"]),
    ]


def _first_repeated(kernel: Kernel, items: Items) -> int:
    """What comes earlier is the same for all items, and stays so."""
    for statement in kernel.body:
        if statement is items.definition or not isinstance(statement, m.Declare):
            return statement.span.start
        if statement.variable.name in kernel.changed:
            return statement.span.start
    raise AssertionError("the index is defined in the body")


def _continues(kernel: Kernel, items: Items) -> list[Edit]:
    """A `return` must now end one item only, unless all later items would take it too."""
    text = kernel.text
    tests = tuple(items.other_tests())
    earlier = {
        d[0].name for s in items.before if (d := work_items.defines(s)) and _follows(s, items)
    }
    is_final = items.returns_early and not any(n.name in earlier for n in tree.find(tests, m.Name))
    is_final = is_final and not tree.find(tests, m.Element)
    kept = items.guard.then[0].span if is_final else None
    spans = {node.span for node in tree.find(kernel.body, m.Return) if node.span != kept}
    loops = [node for node in tree.walk(kernel.body) if isinstance(node, m.For | m.While)]
    if inside := tree.find(tuple(loops), m.Return):
        raise RefusedError(f"line {inside[0].span.line} returns from inside a loop")
    has_do = re.search(r"\bdo\b", text.of(kernel.function.span))
    for span in spans:
        if has_do or not re.fullmatch(r"return\s*;", text.of(span)):
            raise RefusedError(f"the `return` at line {span.line} cannot become a `continue`")
    return [text.replace(span, "continue;") for span in sorted(spans, key=lambda s: s.start)]


def _follows(statement: m.Statement, items: Items) -> bool:
    """Whether its value may depend on the item."""
    if statement.span.start < items.definition.span.start:
        return False
    return statement is items.definition or bool(tree.find(statement, m.Name))
