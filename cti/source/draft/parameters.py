"""Which constants stand for tuning parameters, though the parser saw only their first values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cti.codelet.expressions import Value
from cti.source import model as m
from cti.source import tree
from cti.source.draft.source import Source

MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^)]*\))?((?:.*\\\r?\n)*.*)", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/|//.*")
MAX_DEPTH = 4


def origins(
    source: Source, functions: tuple[m.Function, ...], parameters: Mapping[str, Sequence[Value]]
) -> dict[int, str | m.Expression]:
    """By a constant's `id`: the parameter, or the expression that its `const` variable holds."""
    if not parameters:
        return {}
    texts = (file.text() for file in source.gathered.files.values())
    macros = {name: COMMENT.sub("", body) for text in texts for name, body in MACRO.findall(text)}
    firsts = {name: values[0] for name, values in parameters.items() if values}

    def leaves(text: str, depth: int) -> Iterator[tuple[str, Value]]:
        for word in re.findall(r"[\w.]+", text):
            if word in firsts:
                yield word, firsts[word]
            elif number := re.fullmatch(r"(\d+)[uUlL]*", word):
                yield "", int(number[1])
            elif word in macros and depth:
                yield from leaves(macros[word], depth - 1)

    found: dict[int, str | m.Expression] = {}
    for function in functions:
        declared: dict[str, m.Expression] = {}
        uses: dict[tuple[m.Span, float], list[m.Constant]] = defaultdict(list)
        for node in tree.walk(function):
            if isinstance(node, m.Declare) and node.value and node.variable.is_const:
                declared[node.variable.name] = node.value
            elif isinstance(node, m.Constant):
                held = declared.get(source.text(node.span))
                if held and all(part is not node for part in tree.walk(held)):
                    found[id(node)] = held
                else:
                    uses[node.span, node.value].append(node)
        # All that a macro makes has the span of its use, and comes in the order of its text.
        for (span, value), nodes in uses.items():
            names = [name for name, its in leaves(source.text(span), MAX_DEPTH) if its == value]
            names = names[:1] * len(nodes) if len(set(names)) == 1 else names
            if len(names) == len(nodes):
                found |= {id(node): name for node, name in zip(nodes, names, strict=True) if name}
    return found
