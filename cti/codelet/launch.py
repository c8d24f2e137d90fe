"""A kernel's launch in codelet.toml, or its steps."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import Field, model_validator

from cti.codelet.schema import (
    ChosenName,
    Entry,
    Identifier,
    Listed,
    Offset,
    Quantity,
    Table,
)

Extents = Annotated[Listed[Quantity], Field(min_length=1, max_length=3)]


class Launch(Table):
    global_: Extents = Field(alias="global")
    local: Extents | None = None
    shared_bytes: Quantity = 0
    offset: tuple[Offset, ...] = ()

    @model_validator(mode="after")
    def _check_dimensions_agree(self) -> Self:
        if self.local is not None and len(self.local) != len(self.global_):
            raise ValueError(
                f"global has {len(self.global_)} dimensions and local has {len(self.local)}. "
                "Give both the same number."
            )
        if len(self.offset) not in (0, len(self.global_)):
            raise ValueError("offset needs one number for each dimension of global.")
        return self


class Step(Table):
    """A launch, which has an `entry`, or a block of further `steps`."""

    entry: Entry | None = None
    arguments: tuple[ChosenName, ...] = ()
    values: dict[Identifier, Quantity] = Field(default_factory=dict)
    launch: Launch | None = None
    steps: tuple["Step", ...] = ()
    when: Quantity = True
    repeat: Quantity = 1
    counter: Identifier | None = None
    while_: Identifier | None = Field(None, alias="while")

    @property
    def launching(self) -> Iterator["Step"]:
        """Itself, or the launches in it."""
        if self.entry:
            yield self
        for step in self.steps:
            yield from step.launching

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if bool(self.entry) == bool(self.steps) or bool(self.entry) != bool(self.launch):
            raise ValueError("give a step either an entry and a launch, or steps of its own.")
        if self.while_ and self.repeat == 1:
            raise ValueError("a step with while needs repeat, the most rounds that it may take.")
        return self
