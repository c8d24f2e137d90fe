"""A copy of the program that is built again and again, each time from the files as they were."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from cti.program import building, running
from cti.program.running import Run
from cti.program.varying.knobs import Knobs, Values
from cti.program.workspace import Listing, Workspace
from cti.tuning import definitions


class Copy:
    def __init__(self, workspace: Workspace, knobs: Knobs) -> None:
        self.workspace, self._knobs = workspace, knobs
        self.built: str | None = None
        """What `Knobs.built` says of the build that it holds."""
        self.product = ""
        """A digest of the machine code that the build made."""
        self._needs_force: bool | None = None
        """Whether the build leaves old programs alone, which must then be removed first."""
        self._undoing, self._own_links = contextlib.ExitStack(), workspace.links()

    def build(self, values: Values, seconds: float = building.SECONDS) -> None:
        """Raises BuildError."""
        self.built = None
        self.workspace.commands = self._knobs.commands(values)
        is_whole = self._make(values, seconds, is_forced=bool(self._needs_force))
        if self._needs_force is None:  # A rule may not name its sources.
            is_wanted = not is_whole and any(knob.is_built for knob in self._knobs.all.values())
            self._needs_force = is_wanted and self._make(values, seconds, is_forced=True)
            if is_wanted and not self._needs_force:  # As when kernels are compiled at run time.
                self._make(values, seconds, is_forced=False)
        self.built = self._knobs.built(values)

    def run(
        self, values: Values, added: Mapping[str, str], seconds: float | None, check: str | None
    ) -> Run:
        self.workspace.commands = self._knobs.commands(values)
        environment = {**self._knobs.environment(values), **added}
        return running.run(self.workspace, environment, seconds, check=check)

    def _prepare(self, values: Values) -> Listing:
        """A command such as `mkdir build && …` works only once, so the last build is undone."""
        workspace, made = self.workspace, self.workspace.work / "last-build"
        self._undoing.close()
        shutil.rmtree(made, ignore_errors=True)
        for link in workspace.links() - self._own_links:
            link.unlink()
        self._undoing.enter_context(workspace.undone(made))
        for file, text in self._knobs.files(values).items():
            moved = text if file in self._knobs.compiled else workspace.moved(text)
            (workspace.root / file).write_bytes(definitions.encoded(moved))
        for file in self._knobs.compiled:
            (workspace.root / file).touch()
        return workspace.listing()

    def _make(self, values: Values, seconds: float, *, is_forced: bool) -> bool:
        """Whether it made machine code, and with that any program which the command names."""
        root, before = self.workspace.root, self._prepare(values)
        words = map(self.workspace.moved, self.workspace.commands.run)
        named = {os.path.normpath(self.workspace.name(word)) for word in words}
        programs = {file for file in named & before.keys() if _digest(root / file)}
        if is_forced:
            self.workspace.remove_binaries()
        building.rebuild(self.workspace, self._knobs.environment(values), seconds)
        made = {
            file: digest
            for file, facts in sorted(self.workspace.listing().items())
            if facts != before.get(file) and "CompilerId" not in file
            if (digest := _digest(root / file))
        }
        self.product = "".join(made.values())
        return bool(made) and programs <= made.keys()


def _digest(path: Path) -> str:
    """Empty unless it holds machine code."""
    with path.open("rb") as stream:
        is_code = stream.read(4) == b"\x7fELF"
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16] if is_code else ""
