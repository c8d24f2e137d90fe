"""Whose code the work in hand is about: a stranger's, in its cell, or the person's own."""

import contextlib
import contextvars
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

MARK = "CTI_IN_A_CELL"
"""In the environment of a confined child, whose own children are confined with it."""


@dataclass(frozen=True)
class Cell:
    """The only files, beyond the toolchain, that one codelet's children can reach."""

    root: Path
    """Its builds and data, to read."""
    home: Path
    """To write, as is the folder that a child starts in."""


_current = contextvars.ContextVar[Cell | None]("cell")
_occupied: list[Cell] = []


@contextlib.contextmanager
def inside(cell: Cell | None) -> Iterator[None]:
    """Every child that the block starts is confined to the cell. With None, none is."""
    token = _current.set(cell)
    _occupied.extend(filter(None, [cell]))
    try:
        yield
    finally:
        _current.reset(token)
        if cell:
            _occupied.remove(cell)


def current() -> Cell | None:
    return _current.get(None)


def for_a_child() -> Cell | None:
    """A new thread knows nothing of its parent's cell, and must not be taken for trusted."""
    try:
        return _current.get()
    except LookupError:
        if _occupied:
            raise RuntimeError("A thread left its cell. Wrap its target in `carried`.") from None
        return None


def carried(function: Callable[P, T]) -> Callable[P, T]:
    """The function, to be called from other threads as if from this one."""
    context = contextvars.copy_context()
    return lambda *args, **kwargs: context.copy().run(function, *args, **kwargs)


def may_read(path: Path) -> bool:
    """For CTI's own process, where a codelet's text names a file."""
    cell = current()
    return cell is None or Path(os.path.realpath(path)).is_relative_to(cell.root)
