"""How to search: what the command, a job and `Kernel.tune` all say, and what follows from it."""

import dataclasses
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from cti.codelet.space import Configuration
from cti.errors import InputError
from cti.execution.backend import Device
from cti.execution.bench import Settings
from cti.plugin import discovery
from cti.tuning.goals import ENERGY, TIME, Goal, Objective, Stop
from cti.tuning.results import Tried
from cti.tuning.searching import DEFAULT_BUDGET, Searching, usual_strategy

T = TypeVar("T", bound=Tried)


@dataclass(frozen=True)
class Options:
    device: str | Device | None = None
    strategy: str | None = None
    stop: Stop = field(default_factory=Stop)
    objectives: Sequence[Objective] = (TIME,)
    seed: int | None = None
    settings: Settings = field(default_factory=Settings)
    threads: bool = False
    uses_history: bool = True

    def __post_init__(self) -> None:
        if self.strategy:
            discovery.searchers.named(self.strategy)
        if self.seed is not None and not (isinstance(self.seed, int) and 0 <= self.seed < 2**63):
            raise InputError(
                f"The seed is {self.seed!r}. Give a whole number, 0 or more, below 2**63."
            )

    @property
    def course(self) -> list[object]:
        """As JSON, all that must be the same for an interrupted search to resume."""
        objectives = [(o.expression.text, o.is_maximized) for o in self.objectives]
        limits = dataclasses.astuple(self.stop), dataclasses.astuple(self.settings)
        return [self.strategy, self.seed, self.threads, objectives, *limits]

    def drawn_seed(self) -> int:
        """The one that was given, or else a new one."""
        return secrets.randbelow(10**6) if self.seed is None else self.seed

    def settings_for(self, goal: Goal) -> Settings:
        return dataclasses.replace(self.settings, energy=ENERGY in goal.names)

    def most_trials(self, space_size: int) -> int:
        usual = space_size if self.strategy == "exhaustive" else DEFAULT_BUDGET
        return self.stop.most_trials(space_size, usual)

    def searching(
        self,
        space_size: int,
        goal: Goal,
        evaluate: Callable[[Configuration], T | None],
        *,
        seed: int | None = None,
        history: Sequence[Sequence[Tried]] = (),
        prepare: Callable[[Sequence[Configuration]], None] | None = None,
        width: Callable[[], int] = lambda: 1,
    ) -> tuple[Searching[T], str]:
        """A search that has yet to run, and its searcher's name. `seed` is a resumed one's."""
        budget = self.most_trials(space_size)
        strategy = self.strategy or usual_strategy(self.stop, budget >= space_size, bool(history))
        searcher = discovery.searchers.named(strategy)
        seed = self.drawn_seed() if seed is None else seed
        searching = Searching(
            searcher, seed, goal, self.stop, budget, evaluate, prepare, history, width
        )
        return searching, strategy
