"""A copy of the program that is built again and again, each time from the files as they were."""

import contextlib
import hashlib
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
        self._undoing, self._own_links = contextlib.ExitStack(), self._links()

    def build(self, values: Values, seconds: float = building.SECONDS) -> None:
        """Raises BuildError."""
        self.built = None
        self.workspace.commands = self._knobs.commands(values)
        for is_forced in (False, True):  # A rule may not name its sources.
            before = self._prepare(values)
            if is_forced:
                self.workspace.remove_binaries()
            building.rebuild(self.workspace, self._knobs.environment(values), seconds)
            if product := self._product(before):
                break
        else:  # It compiles nothing, as when kernels are read at run time.
            self._prepare(values)
            building.rebuild(self.workspace, self._knobs.environment(values), seconds)
        self.built, self.product = self._knobs.built(values), product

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
        for link in self._links() - self._own_links:
            link.unlink()
        self._undoing.enter_context(workspace.undone(made))
        for file, text in self._knobs.files(values).items():
            moved = text if file in self._knobs.compiled else workspace.moved(text)
            (workspace.root / file).write_bytes(definitions.encoded(moved))
        for file in self._knobs.compiled:
            (workspace.root / file).touch()
        return workspace.listing()

    def _links(self) -> set[Path]:
        return set(filter(Path.is_symlink, self.workspace.root.rglob("*")))

    def _product(self, before: Listing) -> str:
        digests = []
        for file, facts in sorted(self.workspace.listing().items()):
            if facts != before.get(file) and "CompilerId" not in file:
                with (self.workspace.root / file).open("rb") as stream:
                    if stream.read(4) == b"\x7fELF":
                        digests.append(hashlib.file_digest(stream, "sha256").hexdigest()[:16])
        return "".join(digests)
