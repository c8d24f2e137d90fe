"""Which of a file's functions does the work."""

import re
from collections.abc import Callable

from cti.source import matching, tree
from cti.source import model as m
from cti.source.program import Definition, Program
from cti.source.signature import Signature

CHORE = re.compile(
    r"(.*(::|_))?(init|initiali[sz]e|setup|alloc|allocate|free|print|dump|check|checksum|verify"
    r"|validate|compare|main|test|fill|randomi[sz]e|generate|read|write|load|save|bench|benchmark)"
    r"(_.*|[A-Z].*|\d*)|.*_(ref|reference)"
)


def candidates(program: Program, needs_kernel: bool, stem: str) -> list[Definition]:
    """The functions that may be the entry. Each rule narrows them, unless it would leave none."""
    found = [d for d in program.definitions if not d.is_private and d.is_kernel >= needs_kernel]

    def body(definition: Definition) -> m.Body:
        return program.functions[definition.function].body if definition.function else ()

    def prints(definition: Definition) -> bool:
        return any(call.name == "print" for call in tree.find(body(definition), m.Builtin))

    def is_called(definition: Definition) -> bool:
        calls = (call for d in found if d is not definition for call in tree.find(body(d), m.Call))
        plain = definition.signature.name.rpartition("::")[2]
        return any(call.function.partition("__")[0] == plain for call in calls)

    def has_work(definition: Definition) -> bool:
        nodes = tree.walk(body(definition))
        return definition.is_template or any(isinstance(n, m.For | m.While | m.Call) for n in nodes)

    def is_deepest(definition: Definition) -> bool:
        return depth(definition) == max(map(depth, found))

    def depth(definition: Definition) -> int:
        return _depth(body(definition), program, {definition.function or ""})

    rules: list[Callable[[Definition], object]] = [
        lambda d: d.signature.parameters,
        lambda d: d.is_template or _has_results(d.signature),
        lambda d: not CHORE.fullmatch(d.signature.name),
        lambda d: d.is_template or all(map(matching.can_pass, d.signature.parameters)),
        lambda d: not prints(d) or any(map(_has_arithmetic, tree.find(body(d), m.For))),
        lambda d: not is_called(d),
        has_work,
        lambda d: d.signature.name.lower() == stem.lower() or "kernel" in d.signature.name.lower(),
        # Beside a program of its own, the other functions serve that program.
        lambda d: d.signature.beside_main and is_deepest(d),
    ]
    for rule in [] if needs_kernel else rules:
        found = list(filter(rule, found)) or found
    return found


def _has_results(signature: Signature) -> bool:
    return bool(signature.returns) or any(p.passing != "value" for p in signature.parameters)


def _depth(nodes: tuple[m.Node, ...], program: Program, active: set[str]) -> int:
    """Of the loops, those in the functions that are called too."""
    deepest = 0
    for node in nodes:
        inside = _depth(tuple(tree.children(node)), program, active)
        if isinstance(node, m.Call) and node.function not in active:
            called = program.functions[node.function].body
            inside = max(inside, _depth(called, program, active | {node.function}))
        deepest = max(deepest, inside + isinstance(node, m.For | m.While))
    return deepest


def _has_arithmetic(loop: m.For) -> bool:
    stores = tree.find(loop, m.Assign)
    return any(isinstance(store.target, m.Element) for store in stores) and not any(
        call.name == "print" for call in tree.find(loop, m.Builtin)
    )
