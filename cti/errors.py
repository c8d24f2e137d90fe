"""The errors that a person should read as a message, not as a traceback."""

import difflib
from collections.abc import Iterable


class CtiError(Exception):
    """The work ran and failed."""


class InputError(CtiError):
    """Bad input. The message names the file, the place and the fix."""


class NotFoundError(InputError):
    """Nothing that the viewer may see has this name."""


class ForbiddenError(InputError):
    """The viewer may see it, and may not do this."""


class TooLargeError(InputError):
    """Past a stated limit of size."""


class TooOftenError(InputError):
    """Past a stated limit of rate."""

    def __init__(self, message: str, wait_seconds: int) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class UnavailableError(InputError):
    """This machine lacks a tool or a device. The message says what to install."""


class UnconfinedError(UnavailableError):
    """Other people's code cannot be confined here, and so does not run."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a space before it, that suggests the nearest known word; or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    word = word.lower()

    def likeness(other: str) -> tuple[float, bool]:  # People seldom mistype a word's start.
        return difflib.SequenceMatcher(a=word, b=other).ratio(), other[:2] == word[:2]

    near = max(difflib.get_close_matches(word, by_lower_case), key=likeness, default=None)
    return f' Did you mean "{by_lower_case[near]}"?' if near else ""
