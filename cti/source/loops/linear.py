"""Linear constraints in isl's syntax. What is not linear is left out, which only adds solutions."""

import functools
import hashlib
import re

import islpy

from cti.source.loops.nest import Path
from cti.source.polynomial import Polynomial
from cti.source.premises import Ranges

VARIABLE = re.compile(r"(?<![a-z_])(?:[st]\d+|p_\w+)")

remembered = functools.lru_cache(maxsize=20_000)


def counters(path: Path) -> tuple[str, ...]:
    return tuple([loop.counter for loop in path])


def ranges(path: Path) -> Ranges:
    return tuple([(loop.counter, loop.lows, loop.highs) for loop in path])


@remembered
def domain(loops: Ranges, letter: str) -> str:
    """The counters are named by the letter and their depth."""
    constraints = []
    for depth, (_, lows, highs) in enumerate(loops):
        outer = tuple(counter for counter, _, _ in loops[:depth])
        for bounds, relation in ((lows, ">="), (highs, "<=")):
            known = filter(None, (expression(bound, outer, letter) for bound in bounds))
            constraints += [f"{letter}{depth} {relation} {bound}" for bound in known]
    return " and ".join(constraints) or "true"


@remembered
def expression(value: Polynomial, around: tuple[str, ...], letter: str) -> str | None:
    depths = {counter: depth for depth, counter in enumerate(around)}
    terms = [str(value.offset)]
    for atoms, factor in value.varying:
        if len(atoms) > 1 and not depths.keys().isdisjoint(atoms):
            return None
        name = f"{letter}{depths[atoms[0]]}" if atoms[0] in depths else size("*".join(atoms))
        terms.append(f"{'-' if factor < 0 else '+'} {abs(factor)} * {name}")
    return " ".join(terms)


def size(atom: str) -> str:
    return f"p_{hashlib.sha256(atom.encode()).hexdigest()[:12]}"


@remembered
def has_solution(constraints: tuple[str, ...]) -> bool:
    every = " and ".join(f"({constraint})" for constraint in constraints)
    variables = ", ".join(dict.fromkeys(VARIABLE.findall(every)))
    return not islpy.Set(f"{{ [{variables}] : {every} }}").is_empty()
