"""The hot calls that a vector library could take, and the cosines that gcc would merge."""

from collections.abc import Iterator

from cti.source import builtins, reading, tree
from cti.source import model as m
from cti.source.loops import effects
from cti_plugins.techniques.editing import layout
from cti_plugins.techniques.statements import hot
from cti_plugins.techniques.statements.draft import TYPES, HotDraft

KNOWN_TO_CLANG = {"exp", "log", "sin", "cos", "pow"}
DECLARATIONS = (
    "/* With -fno-builtin-cos, gcc vectorizes these instead of merging them into sincos. */\n"
    "{linkage}double cos(double) __attribute__((const));\n"
    "{linkage}float cosf(float) __attribute__((const));\n"
)


def survey(draft: HotDraft) -> None:
    """A note's kind is the move that would help there."""
    program = reading.read(draft.codelet)
    cosines: list[m.Builtin] = []
    for sites in hot.statements(program).values():
        calls = list(_varying_calls(sites))
        for site, call in calls:
            if call.name in KNOWN_TO_CLANG:
                draft.note("library", call, "")
            sine = m.Builtin("sin", call.arguments, call.type)
            if call.name == "cos" and any(c == sine and s.loops == site.loops for s, c in calls):
                cosines.append(call)
    nodes = tree.walk(tuple(program.functions.values()))
    if draft.codelet.language != "fortran":
        _declare(draft, cosines)
    elif cosines and not any(map(_needs_the_same_pass, nodes)):
        draft.note("apart", cosines[0], "")


def _varying_calls(sites: list[hot.Site]) -> Iterator[tuple[hot.Site, m.Builtin]]:
    """Those that differ from pass to pass, and that do not become products and roots."""
    loops = {id(site.loops[-1]): site.loops[-1] for site in sites if site.loops}
    moving = {key: _moving(loop) for key, loop in loops.items()}
    for site in sites:
        for call in (n for n in site.nodes if isinstance(n, m.Builtin) and n.name in builtins.MATH):
            names = effects.names(call)
            varies = names & moving[id(site.loops[-1])] if site.loops else names
            if varies and call.type in TYPES and _constant_exponent(call) is None:
                yield site, call


def _moving(loop: hot.Loop) -> set[str]:
    assigned = (tree.root_name(assign.target) for assign in tree.find(loop, m.Assign))
    own = {n.variable.name for n in tree.walk(loop) if isinstance(n, m.Declare | m.For)}
    return own | {name.name for name in assigned if name}


def _constant_exponent(node: m.Node) -> float | None:
    """If it is a whole number or a half."""
    if not (isinstance(node, m.Builtin) and node.name == "pow"):
        return None
    exponent = tree.uncast(node.arguments[1])
    is_simple = isinstance(exponent, m.Constant) and exponent.value * 2 % 1 == 0
    return exponent.value if is_simple and isinstance(exponent, m.Constant) else None


def _needs_the_same_pass(node: m.Node) -> bool:
    """gcc's pass that merges sin and cos also expands small powers and complex moduli."""
    if isinstance(node, m.Builtin) and node.name == "abs":
        return "complex" in str(node.arguments[0].type)
    return _constant_exponent(node) not in (None, 2)


def _declare(draft: HotDraft, cosines: list[m.Builtin]) -> None:
    """Without its built-in meaning, cos is vectorized only if it is known to touch no memory."""
    if not cosines or draft.codelet.parameters:
        return
    linkage = 'extern "C" ' if draft.codelet.language == "c++" else ""
    declared: set[tuple[str, int]] = set()
    for routine in draft.routines:
        source = routine.source
        place = layout.after_includes(source, routine.function.span.start)
        for cosine in filter(routine.holds, cosines):
            call = source.call(cosine)
            if place is None or not call or call[2] not in ("cos", "cosf"):
                continue
            if TYPES[cosine.type] == "float" and (call[2] == "cos" or call[1]):
                if routine.is_generic:
                    continue
                draft.replace(source, call.start(), call.end(2), "cosf")  # Not std's built-in.
            if (source.file, place) not in declared:
                declared.add((source.file, place))
                draft.insert_paragraph(source, place, DECLARATIONS.format(linkage=linkage))
            draft.note("apart", cosine, "")
