"""What a search wants, and when it has had enough."""

import contextlib
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cti import units
from cti.codelet import expressions
from cti.codelet.expressions import Expression, ExpressionError, Scope
from cti.errors import InputError, did_you_mean
from cti.tuning.results import Tried

T = TypeVar("T", bound=Tried)
TINY = 1e-15
ENERGY = "energy"


@dataclass(frozen=True)
class Objective:
    """Its expression sees `seconds`, the trial's metrics and parameters, and the sizes."""

    expression: Expression
    is_maximized: bool = False

    @classmethod
    def parse(cls, text: str, *, is_maximized: bool = False) -> "Objective":
        """A metric's name may be no identifier, as "GFLOP/s" is; it is looked for first."""
        text = "seconds" if text.strip() == "time" else text.strip()
        try:
            return cls(expressions.parse(text), is_maximized)
        except ExpressionError as error:
            if re.fullmatch(r"\w[\w .:%()\[\]/]{0,80}[\w%)\]]", text):
                return cls.named(text, is_maximized=is_maximized)
            raise InputError(f"The objective: {error}") from None

    @classmethod
    def named(cls, metric: str, *, is_maximized: bool = False) -> "Objective":
        return cls(
            Expression(metric, frozenset([metric]), operator.itemgetter(metric)), is_maximized
        )

    def value(self, trial: Tried, sizes: Scope) -> float | None:
        if trial.seconds is None:
            return None
        scope = {**sizes, **trial.parameters, **trial.metrics, "seconds": trial.seconds}
        with contextlib.suppress(ExpressionError, TypeError, ValueError):
            text = self.expression.text
            value = float(scope[text] if text in scope else self.expression(scope))
            return value if math.isfinite(value) else None
        return None


TIME = Objective.parse("seconds")


@dataclass(frozen=True)
class Goal:
    """One objective, or two that may pull apart. The first picks the best."""

    objectives: Sequence[Objective] = (TIME,)
    sizes: Scope | None = None

    def __post_init__(self) -> None:
        if len(self.objectives) not in (1, 2):
            raise InputError(f"There are {len(self.objectives)} objectives. Give one or two.")

    @property
    def is_time(self) -> bool:
        return self.objectives[0] == TIME

    @property
    def names(self) -> set[str]:
        return {name for objective in self.objectives for name in objective.expression.names}

    def require_names(self, known: Iterable[str]) -> None:
        known = {*known, *(self.sizes or ())}
        for text, names in ((o.expression.text, o.expression.names) for o in self.objectives):
            if text not in known and (unknown := sorted(names - known)):
                advice = did_you_mean(unknown[0], known) or f" Use {', '.join(sorted(known))}."
                advice = " Only CUDA measures it." if unknown[0] == ENERGY else advice
                raise InputError(f'The objective uses "{unknown[0]}", which is not known.{advice}')

    def require_value(self, trials: Sequence[Tried]) -> None:
        if any(trial.seconds is not None for trial in trials) and not self.ranked(trials):
            texts = " and ".join(f'"{o.expression.text}"' for o in self.objectives)
            raise InputError(f"No trial gives a number for {texts}. Give another objective.")

    def values(self, trial: Tried) -> dict[str, float | None]:
        return {o.expression.text: o.value(trial, self.sizes or {}) for o in self.objectives}

    def shown(self, trial: Tried) -> str:
        text, value = next(iter(self.values(trial).items()))
        if value is None:
            return f"no value for {text}"
        return units.duration(value) if self.is_time else f"{text} = {value:.4g}"

    def cost(self, trial: Tried, first_weight: float = 1.0) -> float | None:
        """As a searcher takes it. None for a failure, or a trial that lacks a metric."""
        costs = self._costs(trial)
        return first_weight * costs[0] + (1 - first_weight) * costs[-1] if costs else None

    def ranked(self, trials: Iterable[T]) -> list[T]:
        """The best first, without failures."""
        scored = [(costs, trial) for trial in trials if (costs := self._costs(trial))]
        return [trial for _, trial in sorted(scored, key=lambda pair: pair[0])]

    def front(self, trials: Iterable[T]) -> list[T]:
        """Those that no other beats in one objective without losing in the other."""
        kept, lowest = list[T](), math.inf
        for trial in self.ranked(trials):
            if (second := self.cost(trial, 0)) is not None and second < lowest:
                kept.append(trial)
                lowest = second
        return kept

    def reaches(self, trial: Tried, target: float) -> bool:
        value = self.objectives[0].value(trial, self.sizes or {})
        sign = -1 if self.objectives[0].is_maximized else 1
        return value is not None and sign * value <= sign * target

    def _costs(self, trial: Tried) -> list[float] | None:
        """asinh is a logarithm that also takes zero and negative numbers."""
        costs = []
        for objective in self.objectives:
            if (value := objective.value(trial, self.sizes or {})) is None:
                return None
            costs.append(math.asinh((-value if objective.is_maximized else value) / TINY))
        return costs


_COUNT = (lambda n: isinstance(n, int) and 0 < n < 2**63), "a whole number above 0"
LIMITS: Mapping[str, tuple[Callable[[float], bool], str]] = {
    "budget": _COUNT,
    "fraction": (lambda share: 0 < share <= 1, "a number above 0 and at most 1"),
    "seconds": (lambda seconds: 0 < seconds < 2**63, "a number above 0"),
    "until": (math.isfinite, "a finite number"),
    "patience": _COUNT,
}


@dataclass(frozen=True)
class Stop:
    """A search ends at the first of these."""

    budget: int | None = None
    fraction: float | None = None
    """Of the space."""
    seconds: float | None = None
    until: float | None = None
    """A value of the first objective."""
    patience: int | None = None
    """Trials in a row without a new best."""

    def __post_init__(self) -> None:
        for name, (is_valid, wanted) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int | float) and is_valid(value)):
                raise InputError(f'The limit "{name}" is {value!r}. Give {wanted}.')

    @property
    def is_early(self) -> bool:
        """Whether more than a count may end the search."""
        return any(limit is not None for limit in (self.seconds, self.until, self.patience))

    def most_trials(self, space_size: int, usual: int) -> int:
        """`usual` holds only if nothing else would end the search."""
        share = self.fraction and math.ceil(self.fraction * space_size - 1e-9)
        given = [count for count in (self.budget, share) if count]
        return min(space_size, *(given or [space_size if self.is_early else usual]))
