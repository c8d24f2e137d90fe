"""Turning a recipe that won on a codelet into edits that are safe in the person's own program."""

from cti.errors import CtiError


class NotPortableError(CtiError):
    """The recipe cannot go into the program. The message is a sentence that says why."""
