"""Constraints and objectives as Python gives them: text, or functions of named values."""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from cti.codelet import expressions
from cti.codelet.expressions import Expression, ExpressionError, Scope
from cti.errors import InputError

Formula = str | Callable[..., Any]


def listed(given: Formula | Sequence[Formula]) -> list[Formula]:
    return [given] if isinstance(given, str) or callable(given) else list(given)


def parsed(formula: Formula, known: Collection[str], whole: Collection[str] = ()) -> Expression:
    """A function takes what it needs by name or, with one other parameter, a dictionary.

    That dictionary is taken to need the names in `whole`.
    """
    if isinstance(formula, str):
        try:
            return expressions.parse(formula)
        except ExpressionError as error:
            raise InputError(str(error)) from None
    if not callable(formula):
        raise InputError(f"{formula!r} is no formula. Give an expression as text, or a function.")
    wanted = inspect.signature(formula).parameters.values()
    names = [one.name for one in wanted if one.default is one.empty or one.name in known]
    text = getattr(formula, "__name__", "objective").strip("<>")
    if len(names) == 1 and names[0] not in known:
        return Expression(text, frozenset(whole), lambda scope: formula(dict(scope)))

    def by_name(scope: Scope) -> Any:
        return formula(**{name: scope[name] for name in names})

    return Expression(text, frozenset(names), by_name)


def numbers_in_sight() -> dict[str, int | float]:
    """The variables of the code that called CTI, which its expressions may name."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("cti."):
        frame = frame.f_back
    seen = {**frame.f_globals, **frame.f_locals} if frame else {}
    numbers = (int, float, np.integer, np.floating)
    return {name: np.asarray(v).item() for name, v in seen.items() if isinstance(v, numbers)}
