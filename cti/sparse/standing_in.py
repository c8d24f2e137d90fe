"""What else programs do with a matrix. It is done on a plain copy, and gives a plain result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

READING = (
    *("diagonal", "trace", "sum", "mean", "max", "min", "multiply", "astype", "asformat"),
    *("toarray", "todense", "tocsc", "tocoo", "todia", "tolil", "tobsr", "nonzero"),
)
"""None that changes a matrix or shows its arrays: that change would be lost with the copy."""


def _on_a_copy(name: str) -> Callable[..., Any]:
    def method(self: "StandingIn", *others: Any) -> Any:
        return getattr(self.tocsr(), name)(*map(plain, others))

    return method


class StandingIn(ABC):
    @abstractmethod
    def tocsr(self) -> Any: ...

    __add__, __radd__ = _on_a_copy("__add__"), _on_a_copy("__radd__")
    __sub__, __rsub__ = _on_a_copy("__sub__"), _on_a_copy("__rsub__")
    __neg__, __abs__ = _on_a_copy("__neg__"), _on_a_copy("__abs__")
    __truediv__, __pow__ = _on_a_copy("__truediv__"), _on_a_copy("__pow__")

    def __getattr__(self, name: str) -> Any:
        if name not in READING:
            raise AttributeError(
                f"A sparse operator has no {name!r}. tocsr() gives a plain copy, and update() "
                "changes the values."
            )
        return lambda *values, **keywords: getattr(self.tocsr(), name)(*values, **keywords)


def plain(operand: Any) -> Any:
    return operand.tocsr() if isinstance(operand, StandingIn) else operand
