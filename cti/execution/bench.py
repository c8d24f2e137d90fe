"""Where a built codelet meets its data: a device, its slot, a work folder and the children."""

import contextlib
import itertools
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.execution import slots, threads
from cti.execution.backend import Backend, Device, Program
from cti.execution.inputs import Inputs
from cti.execution.measurement import Status, TrialError
from cti.execution.session import Session

DEFAULT_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True)
class Settings:
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    """For a trial's build, and for each of its calls. CTI's own work does not count."""
    cold: bool = False
    """Whether caches are flushed before each call."""
    watch_seconds: float = 0.0
    """Calls are repeated for this long, so that their median holds the machine's slow spells."""


@dataclass(frozen=True)
class Loaded:
    """A codelet in a child, ready to be called."""

    session: Session
    program: Program
    inputs: Inputs
    provenance: dict[str, str] = field(default_factory=dict)


class Bench:
    def __init__(self, backend: Backend, device: Device, settings: Settings, folder: Path) -> None:
        self.backend, self.device, self.settings = backend, device, settings
        self._folder = folder
        self._numbers = itertools.count()
        self._living: Session | None = None
        self._holds_slot = False

    @contextlib.contextmanager
    def load(
        self,
        codelet: Codelet,
        *,
        perturbed: bool = False,
        scratch: Collection[str] = (),
        thread_count: int | None = None,
    ) -> Iterator[Loaded]:
        """Builds the codelet and loads it. The device is held until the block ends."""
        program = self.backend.build(codelet, self.device, self.settings.timeout_seconds)
        thread_count = thread_count or codelet.manifest.threads
        with self.temporary() as data:
            try:
                inputs = Inputs.of(codelet, program, perturbed=perturbed)
                inputs.link_into(data, scratch=scratch)
                if codelet.manifest.launch is not None:
                    (data / "launch.txt").write_text(_launch_text(codelet))
            except ExpressionError as error:
                raise TrialError(Status.INVALID, str(error)) from None
            with self.reserved(), self._session(program, thread_count) as session:
                facts = session.load(program, data, self.settings.timeout_seconds)
                if threads.is_threaded(codelet):
                    facts["threads"] = str(thread_count or threads.count())
                yield Loaded(session, program, inputs, {**program.provenance, **facts})

    @contextlib.contextmanager
    def reserved(self) -> Iterator[None]:
        """Keeps other timings off the device. It may be nested."""
        if self._holds_slot:
            yield
            return
        with slots.hold(self.device.slot):
            self._holds_slot = True
            try:
                yield
            finally:
                self._holds_slot = False

    def new_path(self) -> Path:
        """A free path in the work folder, which lasts as long as the bench."""
        return self._folder / str(next(self._numbers))

    @contextlib.contextmanager
    def temporary(self) -> Iterator[Path]:
        path = self.new_path()
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        if self._living is not None:
            self._living.close()
            self._living = None

    @contextlib.contextmanager
    def _session(self, program: Program, thread_count: int | None) -> Iterator[Session]:
        seconds, cold = self.settings.timeout_seconds, self.settings.cold
        environment = threads.environment(thread_count) if thread_count else {}
        session = self._living or Session(
            program, self._folder, seconds, cold=cold, environment=environment
        )
        self._living = session
        try:
            yield session
        except BaseException:
            self.close()  # After a fault or a stray write, nothing in that process can be trusted.
            raise
        if not program.lives_on:
            self.close()


def _launch_text(codelet: Codelet) -> str:
    total, group = codelet.launch()
    return "".join(" ".join(map(str, extents)) + "\n" for extents in (total, group or ()))
