"""What a back end may add, so that a kernel runs in an application's process and on its arrays."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray

from cti.codelet.codelet import Codelet

Call = Callable[[Sequence[Any], Any], Any]
"""Takes a value for each of `manifest.passed`, and a stream or queue, which may be None."""


class Place(Protocol):
    """The device that the application's arrays are on. Its methods raise TrialError."""

    @property
    def name(self) -> str: ...

    @property
    def compiles_apart(self) -> bool:
        """Whether in another process, so that this one may end in the middle of it."""

    def compile(self, codelet: Codelet, seconds: float) -> None:
        """The slow part of `bind`. It is called on another thread.

        Code that needs no time limit may be compiled in this process, which is quicker.
        """

    def bind(self, codelet: Codelet, held: Sequence[Any] = ()) -> Call:
        """The call starts the work, and need not wait for it.

        `held` are the values of the last arguments, which the call then does not take.
        """

    def timed(self, call: Call, values: Sequence[Any], queue: Any) -> float:
        """Runs it to its end."""

    def may_wait(self, queue: Any) -> bool:
        """Not while a graph is being captured."""

    def span(self, array: Any) -> range:
        """Those of two arrays meet if the arrays share memory."""

    def clone(self, array: Any, queue: Any) -> Any: ...

    def fetch(self, array: Any, queue: Any) -> NDArray[Any]:
        """Its memory, flat."""

    def put(self, array: Any, data: NDArray[Any], queue: Any) -> None: ...


@runtime_checkable
class InPlace(Protocol):
    def place(self, arrays: Sequence[Any], queue: Any) -> Place:
        """Raises InputError if the arrays are not this runtime's."""

    def standing(self, arrays: Sequence[Any]) -> object:
        """A key for what matters besides shapes and types, such as the device. Each call asks."""
