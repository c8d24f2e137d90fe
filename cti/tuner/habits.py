"""Kernel Tuner's keywords get a message that names CTI's, and no place in a signature."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from cti.errors import InputError

P = ParamSpec("P")
T = TypeVar("T")

OUTPUTS_THAT_DIFFER = (
    "For outputs that differ by configuration, such as partial sums, add a cti.Step that combines "
    'them, and name them in scratch=. "Coming from Kernel Tuner" in the docs has an example.'
)
ADVICE = {
    "restrictions": "Give Kernel(…, constraints=…).",
    "answer": "Give tune(…, reference=lambda *_: answer).",
    "verify": OUTPUTS_THAT_DIFFER,
    "tune_params": "Give Kernel(…, parameters=…).",
    "problem_size": "Give Kernel(…, global_size=…), which counts work-items in all.",
    "grid_div_x": 'Give Kernel(…, global_size="ceil(n / WORK)"), say.',
}


def explained(function: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(function)
    def checked(*values: P.args, **keywords: P.kwargs) -> T:
        if word := next((word for word in keywords if word in ADVICE), None):
            raise InputError(f"{word}= is Kernel Tuner's keyword. {ADVICE[word]}")
        return function(*values, **keywords)

    return checked
