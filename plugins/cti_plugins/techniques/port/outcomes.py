"""What porting makes of a codelet. It is kept on disk, since most recipes differ in flags alone."""

import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cti.slicer
from cti.plugin.api import Codelet, Site
from cti.source import edits
from cti.source.edits import Edit
from cti_plugins.techniques import results


@dataclass(frozen=True)
class Outcome:
    edits: Sequence[Edit] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    """The new ones, in `edits.ENCODING`."""
    sites: Sequence[Site] = ()
    notes: Sequence[str] = ()
    assumes: Sequence[str] = ()
    keeps_rounding: bool = False
    share: float = 0.0
    """Of the work, roughly, that it takes."""

    @property
    def fingerprint(self) -> str:
        whole = json.dumps([edits.fingerprint(self.edits), sorted(self.files.items())])
        return hashlib.sha256(whole.encode()).hexdigest()[:12]


def of(codelet: Codelet, target: str, loops: str) -> Outcome:
    subject = results.Subject.of(codelet)

    def work_out() -> Outcome:
        from cti_plugins.techniques.port import translating

        return translating.port(subject.codelet, target, takes_inner=loops == "inner")

    def failed(cause: str) -> Outcome:
        return Outcome(notes=[f"CTI failed to port the loops ({cause})."])

    return results.kept(Outcome, [subject.key, target, loops, _version()], work_out, failed)


@functools.cache
def _version() -> str:
    """Of the slicer, and of the templates here."""
    folders = (Path(cti.slicer.__file__).parent, Path(__file__).with_name("templates"))
    files = sorted(file for folder in folders for file in folder.rglob("*") if file.is_file())
    return hashlib.sha256(b"".join(f.read_bytes() for f in files if f.suffix != ".pyc")).hexdigest()
