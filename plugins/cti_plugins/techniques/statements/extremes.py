"""Comparisons for fmin and fmax, which gcc calls in the library unless math is fast."""

from cti.source import model as m
from cti_plugins.techniques.editing import layout, names
from cti_plugins.techniques.statements.draft import TYPES, HotDraft, Routine

FUNCTIONS = {"min": ("smaller", "<"), "max": ("larger", ">")}
HELPER = (
    "/* {library}, NaNs included, in a form that the compiler can inline. */\n"
    "static inline {type} {name}({type} a, {type} b) "
    "{{ return b != b ? a : a {test} b ? a : b; }}\n"
)
REASON = (
    "fmin and fmax are calls into the library, which keep a loop from being vectorized; "
    "comparisons give the same values."
)
ASSUMES = "Where fmin or fmax compares 0.0 with -0.0, either will do, as in the C standard."


def rewrite(draft: HotDraft, routines: list[Routine]) -> None:
    if draft.is_fast or draft.is_c89:
        return
    helpers: dict[tuple[str, int, str], str] = {}
    for routine in (routine for routine in routines if not routine.is_generic):
        source = routine.source
        for node in (node for site in routine.sites for node in site.nodes):
            if not (isinstance(node, m.Builtin) and node.name in FUNCTIONS and node.type in TYPES):
                continue
            call = source.call(node) if routine.holds(node) else None
            if not call or call[2].removesuffix("f") != f"f{node.name}":
                continue
            place = layout.after_includes(source, routine.function.span.start)
            if place is None or any(part.span == node.span for part in node.arguments):
                continue
            (word, test), of = FUNCTIONS[node.name], TYPES[node.type]
            suffix = "f" if of == "float" else ""
            library = f"f{node.name}{suffix}"
            if (key := (source.file, place, library)) not in helpers:
                helpers[key] = name = names.take(draft.names, word + suffix)
                helper = HELPER.format(library=library, type=of, name=name, test=test)
                draft.insert_paragraph(source, place, helper)
            draft.replace(source, call.start(), call.end(2), helpers[key])
            draft.note("compare", node, REASON, ASSUMES)
