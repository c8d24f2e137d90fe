"""Whether a loop can be written out several times, each over a part of its range."""

import itertools
import re

from cti.source import build, tree
from cti.source import model as m
from cti.source.loops import effects, screening, written
from cti.source.loops.indexing import WIDE
from cti.source.loops.scope import OutOfReachError
from cti_plugins.techniques.boundaries.site import Site
from cti_plugins.techniques.boundaries.terms import type_name

HARMLESS = re.compile(r"#\s*pragma\s+(GCC\s+)?(unroll|ivdep)\b.*\s*for\b")
NOT_TO_COPY = re.compile(r"\b(static|switch|thread_local|_Pragma|__LINE__|__COUNTER__)\b")


def check(site: Site) -> None:
    loop, text, program = site.loop, site.text, site.scope.program
    if tree.find(site.function, m.Label):
        raise OutOfReachError("the function has a label")
    if screening.has_instances(site.function, program):
        raise OutOfReachError("the function has several instances")
    if site.hides_memory:
        raise OutOfReachError("the code uses unions or volatile data")
    if build.whole(loop.step) != 1 or type_name(loop.variable.type) not in WIDE:
        raise OutOfReachError("it does not count up by 1 in an int or a long")
    if not site.scope.is_local(loop.variable.name):
        raise OutOfReachError(f"other code can see {site.counter}")
    outer = (p for o in site.around if isinstance(o, m.For) for p in screening.pragmas(o, text))
    if found := [
        *screening.pragmas(loop, text),
        *filter(screening.BINDS_INNER_LOOPS.search, outer),
    ]:
        raise OutOfReachError(f"it is under `#pragma {found[0]}`")
    code = HARMLESS.sub("", site.code(loop))
    if "#" in code or "\\" in code or code[-1] not in ";}":
        raise OutOfReachError("it holds a directive, or ends inside a macro")
    if text.follows_directive(loop.span.start):
        raise OutOfReachError("it follows a directive")
    is_static = any(variable.storage != "private" for variable in tree.find(loop, m.Variable))
    if (word := NOT_TO_COPY.search(code)) or is_static:
        raise OutOfReachError(f"it holds a `{word[0] if word else 'static'}`")
    if {"assert", "continue"} <= written.words(code):  # The model leaves assertions out.
        raise OutOfReachError("a `continue` may skip an assertion")
    if _has_spilling_macro(site):
        raise OutOfReachError("a macro of several statements stands where braces are missing")
    if any(isinstance(jump, m.Break) for jump in effects.leaving(loop.body)):
        raise OutOfReachError("a `break` leaves it")
    if effect := site.scope.effects.hidden(loop):
        raise OutOfReachError(f"it holds {effect}")


def _has_spilling_macro(site: Site) -> bool:
    """Its first statement is a branch or a loop's body, and the others follow that."""
    loop = site.loop.span
    return any(
        isinstance(first, m.If | m.For | m.While)
        and first.span.start < second.span.start < first.span.end
        and loop.start <= second.span.start < loop.end
        for node in tree.walk(site.function)
        for body in (getattr(node, part, ()) for part in ("body", "then", "otherwise"))
        if isinstance(body, tuple)
        for first, second in itertools.pairwise(body)
    )
