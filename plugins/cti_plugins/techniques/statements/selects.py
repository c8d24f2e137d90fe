"""An `if` that updates the element that it tests becomes a store on every pass.

Compilers turn other `if`s into selects themselves, but may not add a store.
"""

import re

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import effects
from cti.source.loops.written import SKIPPED, SPACE, Text
from cti_plugins.techniques.statements import hot
from cti_plugins.techniques.statements.draft import TYPES, HotDraft, Routine
from cti_plugins.techniques.statements.motion import has_effects

THREADS = re.compile(r"#\s*pragma\s+(acc|omp(?!\s+simd))|_Pragma|\bp?thread|\bthrd_|\bexecution\b")
IF = re.compile(r"\s*if\s*\(")
ELSE = re.compile(r"\s*else\b")
UPDATE = re.compile(r"\s*+(\{\s*+)?([^;={}]+?)\s*+([-+*]?)=(?!=)([^;{}]+);(?(1)\s*\})")
COLUMNS = 100


def rewrite(draft: HotDraft, routine: Routine) -> None:
    if any(THREADS.search(source.code) for source in draft.sources.values()):
        return
    for site in routine.sites:
        statement = site.statement
        if not (isinstance(statement, m.If) and routine.holds(statement)):
            continue
        updates = _updates(statement, routine)
        if updates and _pays(site, updates[0].target, routine):
            _write(draft, routine.source, statement, updates)


def _updates(statement: m.If, routine: Routine) -> list[m.Assign]:
    """Those of an `if` and its `else if`s, if each only updates what the first test reads."""
    updates: list[m.Assign] = []
    rest: m.Body = (statement,)
    while rest:
        match rest:
            case (m.If(test, (m.Assign(m.Element()) as update,), rest),) if _is_comparison(test):
                if has_effects((test, update.target, update.value), routine.scope):
                    return []
                updates.append(update)
            case _:
                return []
    target = updates[0].target
    is_one_element = all(update.target == target and _keeps_value(update) for update in updates)
    return updates if is_one_element and _always_reads(statement.condition, target) else []


def _is_comparison(test: m.Expression) -> bool:
    test = tree.uncast(test)
    return isinstance(test, m.Binary) and test.operator in build.COMPARISONS


def _always_reads(node: m.Node, element: m.Expression) -> bool:
    match node:
        case m.Address() | m.Call():
            return False
        case m.Select(first) | m.Binary("&&" | "||", first):
            return _always_reads(first, element)
    return node == element or any(_always_reads(part, element) for part in tree.children(node))


def _keeps_value(update: m.Assign) -> bool:
    """`?:` takes both sides to a common type, from which the element must come back unharmed."""
    of = update.target.type
    value = update.value.operand if isinstance(update.value, m.Cast) else update.value
    if build.is_integer(of):
        return of != m.BOOL and build.is_integer(value.type)
    is_narrow = value.type in (of, m.Number("float32")) or build.is_integer(value.type)
    return of in TYPES and (is_narrow or (isinstance(value, m.Constant) and value.type in TYPES))


def _pays(site: hot.Site, target: m.Expression, routine: Routine) -> bool:
    loops = [loop for loop in site.loops if isinstance(loop, m.For)]
    if not loops or loops[-1] is not site.loops[-1] or not hot.is_innermost(loops[-1]):
        return False
    body, statement = loops[-1].body, site.statement
    is_stored_anyway = any(isinstance(s, m.Assign) and s.target == target for s in body)
    jumps = effects.jumps(body)
    if is_stored_anyway or jumps or not any(s is statement for s in body):
        return False
    inner, *outer = map(routine.motion, reversed(loops))
    if not inner.is_understood or inner.stride(target) not in (-1, 0, 1):
        return False
    if inner.stride(target) or build.is_integer(target.type):
        return True
    # A float that stays put would wait for its last value, unless the loops are to be swapped.
    strided = [access for access in inner.accesses if inner.stride(access) is None]
    return any(
        motion.stride(target) == 1 and any(motion.stride(access) == 1 for access in strided)
        for motion in outer
    )


def _write(draft: HotDraft, source: Text, statement: m.If, updates: list[m.Assign]) -> None:
    start, code = statement.span.start, source.code
    at, target = start, ""
    arms: list[str] = []
    for update in updates:
        otherwise = ELSE.match(code, at) if arms else None
        opening = IF.match(code, otherwise.end() if otherwise else at)
        closing = source.closing(opening.end() - 1) if opening else len(code)
        found = UPDATE.match(code, closing + 1)
        if not (opening and found) or (found[3] or None) != update.operator:
            return
        parts = (opening.end(), closing), found.span(2), (found.end(3) + 1, found.end(4))
        if any(source.has_comments(*part) for part in parts):
            return
        test, target, value = (draft.line(source, *part) for part in parts)
        value = f"{target} {found[3]} {draft.operand(value)}" if found[3] else value
        arms.append(f"{test} ? {value}")
        at = found.end()
    if code[at : statement.span.end].strip("; \t\r\n") or "#" in code[start:at]:
        return
    line_break = source.newline + source.indentation(start)
    text = f"{target} = {' : '.join(arms)} : {target};"
    if len(source.lead(start).expandtabs() + text) > COLUMNS:
        text = text.replace(arms[0], f"{line_break}    ? ".join(arms[0].rsplit(" ? ", 1)), 1)
    comments = [found[0].rstrip(SPACE) for found in SKIPPED.finditer(source.text, start, at)]
    draft.replace(source, start, at, line_break.join([*comments, text]))
    draft.note(
        "select",
        statement,
        f"The compiler may not store `{target}` on passes where the `if` does not, so it branches "
        "or masks; stored on every pass, the update is a plain vector instruction.",
        "No other thread uses an array while it is being updated.",
    )
