"""Which of a file's functions does the work."""

import re
from collections.abc import Callable

from cti.source import matching, tree
from cti.source import model as m

CHORE = re.compile(
    r"(.*(::|_))?(init|initiali[sz]e|setup|alloc|free|print|dump|check|verify|validate|main|test)"
    r"(_.*|[A-Z].*|\d*)|.*_(ref|reference)"
)


def candidates(program: m.Program, needs_kernel: bool) -> list[m.Definition]:
    """The functions that may be the entry. Each rule narrows them, unless it would leave none."""
    found = [d for d in program.definitions if not d.is_private and d.is_kernel >= needs_kernel]

    def body(definition: m.Definition) -> m.Body:
        return program.functions[definition.function].body if definition.function else ()

    def prints(definition: m.Definition) -> bool:
        return any(call.name == "print" for call in tree.find(body(definition), m.Builtin))

    def is_called(definition: m.Definition) -> bool:
        calls = (call for d in found if d is not definition for call in tree.find(body(d), m.Call))
        plain = definition.signature.name.rpartition("::")[2]
        return any(call.function.partition("__")[0] == plain for call in calls)

    def has_work(definition: m.Definition) -> bool:
        nodes = tree.walk(body(definition))
        return definition.is_template or any(isinstance(n, m.For | m.While | m.Call) for n in nodes)

    rules: list[Callable[[m.Definition], object]] = [
        lambda d: d.signature.parameters,
        lambda d: not CHORE.fullmatch(d.signature.name),
        lambda d: d.is_template or all(map(matching.can_pass, d.signature.parameters)),
        lambda d: not prints(d) or any(map(_has_arithmetic, tree.find(body(d), m.For))),
        lambda d: not is_called(d),
        has_work,
    ]
    for rule in [] if needs_kernel else rules:
        found = list(filter(rule, found)) or found
    return found


def _has_arithmetic(loop: m.For) -> bool:
    stores = tree.find(loop, m.Assign)
    return any(isinstance(store.target, m.Element) for store in stores) and not any(
        call.name == "print" for call in tree.find(loop, m.Builtin)
    )
