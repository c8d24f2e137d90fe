"""The technique that puts a person's own source in the place of a codelet's."""

import dataclasses
import hashlib
import json
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.execution.backend import Device
from cti.tuning.technique import Advice, Choice, Traits

NAME = "variant"
TITLE_CHARACTERS = 70
ONLY_TESTED = "It is right for other inputs too. CTI has tested this code, and has not analysed it."


@dataclass(frozen=True)
class Variant:
    path: str
    """The codelet's file that it replaces."""
    file: File
    flags: tuple[str, ...]
    """Added to the codelet's."""
    note: str
    author: str

    @property
    def digest(self) -> str:
        """Identifies what is built, whoever wrote it and whatever they said."""
        content = json.dumps([self.path, self.file.digest, self.flags])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def choice(self) -> Choice:
        return {"digest": self.digest}

    @property
    def summary(self) -> str:
        """The start of its note."""
        words = " ".join(self.note.split())
        start = textwrap.wrap(words, TITLE_CHARACTERS, break_on_hyphens=False)[0]
        return start + "…" * (start != words)

    def apply(self, codelet: Codelet) -> Codelet:
        changed = dataclasses.replace(codelet, files={**codelet.files, self.path: self.file})
        return changed.with_keys(flags=(*codelet.flags, *self.flags)) if self.flags else changed


class Variants:
    """One codelet's variants. A recipe names one by its digest, and CTI offers none by itself."""

    version = 1
    stage = None

    def __init__(self, find: Callable[[str], Variant]) -> None:
        self._find = find

    def choices(self, codelet: Codelet, device: Device) -> Sequence[Choice]:
        return []

    def apply(self, codelet: Codelet, choice: Choice) -> Codelet:
        return self._find(str(choice["digest"])).apply(codelet)

    def explain(self, codelet: Codelet, choice: Choice) -> Advice:
        variant = self._find(str(choice["digest"]))
        # Equal bits in a few runs do not show that the operations keep their order.
        return Advice(
            f"variant by {variant.author}: {variant.summary}",
            variant.note if variant.note != variant.summary else f"It replaces {variant.path}.",
            exact=False,
            assumes=(ONLY_TESTED,),
            edits_source=True,
        )

    def traits(self, codelet: Codelet, choice: Choice | None) -> Traits:
        """Like no other recipe, so that its gain is never evidence for one."""
        return {NAME: str(choice["digest"])} if choice else {}
