"""Reasons to leave code alone that only its text shows. Rewrites edit text, so it must be plain."""

import re
from collections import Counter
from collections.abc import Iterable

from cti.source import model as m
from cti.source import tree
from cti.source.loops import written
from cti.source.loops.macros import Macros
from cti.source.loops.scope import OutOfReachError, written_name
from cti.source.loops.written import Text
from cti.source.program import Program

MAX_NODES = 4000
MAX_DEPTH = 8
BINDS_INNER_LOOPS = re.compile(r"\b(collapse|ordered|simd|tile|acc|target|_Pragma)\b")
SHARES_A_LOOP = re.compile(
    r"omp\s+(parallel\s+)?for"
    r"([\s,]*(private|firstprivate|shared|default|schedule|reduction|num_threads)\s*\([^()\[]*\))*\s*"
)
TYPE_OF = re.compile(r"\b_*(decltype|typeof)_*\b")
SPACED_MEMBER = re.compile(r"(?:\.|->)\s+([A-Za-z_]\w*)")


def check_function(function: m.Function, program: Program, text: Text) -> None:
    if tree.find(function, m.Goto):
        raise OutOfReachError("the function has a goto")
    if has_instances(function, program):
        raise OutOfReachError("the function has several instances")
    if re.search(rf"(?<![\w.]){re.escape(written_name(function.name))}\b(?!\s*[(<])", text.code):
        raise OutOfReachError("the function may be called through a pointer, with any arrays")
    if "constexpr" in text.of(function.span).partition("{")[0]:
        raise OutOfReachError("the function is constexpr")


def pragmas(loop: m.For, text: Text) -> list[str]:
    """Those on a loop. A macro just before it may be one too."""
    before = text.before(past_directives(text, loop.span.start), 400)
    last = re.search(r"(\w+)\s*(\((?:[^()]|\([^()]*\))*\))?$", before)
    is_macro = last and last[1] not in ("for", "if", "while", "else", "do")
    found = [pragma for pragma in loop.pragmas if pragma not in ("scop", "endscop")]
    return [*found, f"_Pragma in {last[1]}"] if last and is_macro else found


def past_directives(text: Text, offset: int) -> int:
    """Where the directives just above it start."""
    while text.previous(offset) and text.follows_directive(offset):
        offset = text.line_start(text.previous(offset))
    return offset


def has_instances(function: m.Function, program: Program) -> bool:
    """Whether its text is that of several functions, as a template's may be."""
    return sum(other.span == function.span for other in program.functions.values()) > 1


def excess(loops: m.Body) -> str | None:
    """What makes a nest too large to work on. Cheap, since each loop of a deep one is asked."""
    if sum(1 for _ in tree.walk(loops)) > MAX_NODES:
        return f"it has more than {MAX_NODES:,} operators and operands"
    return f"its loops are nested more than {MAX_DEPTH} deep" if _depth(loops) > MAX_DEPTH else None


def _depth(nodes: Iterable[m.Node]) -> int:
    return max((isinstance(n, m.For) + _depth(tree.children(n)) for n in nodes), default=0)


def is_shared_among_threads(loop: m.For, text: Text) -> bool:
    """Under one plain `omp parallel for`, which a loop over blocks of it could take over."""
    found = pragmas(loop, text)
    return len(found) == 1 and bool(SHARES_A_LOOP.fullmatch(found[0]))


def check_nest(outermost: m.Body, span: m.Span, text: Text, macros: Macros) -> None:
    if reason := excess(outermost):
        raise OutOfReachError(reason)
    loops = tree.find(outermost, m.For)
    if span == loops[0].span and is_shared_among_threads(loops[0], text):
        del loops[0]
    if found := [pragma for loop in loops for pragma in pragmas(loop, text)]:
        raise OutOfReachError(f"a loop is under `#pragma {found[0]}`")
    if "#" in text.of(span) or text.code[span.end - 1] not in ";}":
        raise OutOfReachError("it holds a directive, or ends inside a macro")
    if TYPE_OF.search(text.code, span.start, span.end):
        raise OutOfReachError("it takes a type from a variable, which a rewrite could change")

    counters = {loop.variable.name for loop in tree.find(outermost, m.For)}
    declared = {declare.variable.name for declare in tree.find(outermost, m.Declare)}
    uses = tree.find(outermost, m.Name)
    apart = _declared_side_by_side(outermost) - counters
    meanings = Counter(
        map(written_name, (declared | {use.name for use in uses}) - counters - apart)
    )
    meanings.update([*set(map(written_name, counters)), *set(map(written_name, apart))])
    if any("held__" in name for name in meanings):  # The front end's own, as for `std::swap`.
        raise OutOfReachError("it uses a temporary that has no name")
    if twice := [name for name, count in meanings.items() if count > 1]:
        raise OutOfReachError(f"the name {twice[0]} has two meanings in it")
    if members := meanings.keys() & SPACED_MEMBER.findall(text.of(span)):
        raise OutOfReachError(f"the member {min(members)} could be taken for the variable")

    assigned = (assign.target for assign in tree.find(outermost, m.Assign))
    moving = counters | declared | {t.name for t in assigned if isinstance(t, m.Name)}
    for word in sorted(written.words(text.of(span))):
        if hidden := macros.reached([word]) & set(map(written_name, moving)):
            raise OutOfReachError(f"the macro {word} uses {min(hidden)} without being given it")
    for use in (use for use in uses if use.name in moving):
        is_inside = use.span.file == span.file and span.start <= use.span.start < span.end
        spelled = text.text[use.span.start : use.span.end] if is_inside else ""
        if written_name(use.name) not in written.words(spelled):
            raise OutOfReachError(f"{written_name(use.name)} is used where its name is not written")


def _declared_side_by_side(outermost: m.Body) -> set[str]:
    """The variables whose namesakes are all in other loops, neither around nor inside theirs."""
    found: set[str] = set()
    for loop in tree.find(outermost, m.For):
        own = {s.variable.name for s in loop.body if isinstance(s, m.Declare)}
        inside = Counter(written_name(d.variable.name) for d in tree.find(loop, m.Declare))
        found |= {name for name in own if inside[written_name(name)] == 1}
    return found
