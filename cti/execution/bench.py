"""Where a built codelet meets its data: a device, its slot, a work folder and the children."""

import contextlib
import functools
import itertools
import shlex
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cti.codelet import schedule
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError
from cti.confinement import cell, limits
from cti.execution import compiling_ahead, process, slots, threads
from cti.execution.backend import Backend, Device, Program
from cti.execution.inputs import Inputs
from cti.execution.measurement import Status, TrialError
from cti.execution.session import Session, script

DEFAULT_TIMEOUT_SECONDS = 60.0
FIRST_CALL_SECONDS = 5.0
HARMLESS = (Status.COMPILE_ERROR, Status.INVALID)


@dataclass(frozen=True)
class Settings:
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    """For a trial's build, and for each of its calls. CTI's own work does not count."""
    cold: bool = False
    """Whether caches are flushed before each call."""
    watch_seconds: float = 0.0
    """Calls are repeated for this long, so that their median holds the machine's slow spells."""
    energy: bool = False


@dataclass(frozen=True)
class Loaded:
    """A codelet in a child, ready to be called."""

    session: Session
    program: Program
    inputs: Inputs
    provenance: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)


def too_much_data(codelet: Codelet) -> str:
    """For a cell. CTI itself writes the arrays to the disk, where no limit on a child stops it."""
    held_bytes, max_bytes = sum(map(codelet.size_bytes, codelet.arrays)), limits.disk_bytes()
    if held_bytes <= max_bytes:
        return ""
    return (
        f"Its arrays hold {held_bytes // 10**6:,} MB, and a submitted codelet's may hold "
        f"{max_bytes // 10**6:,} (CTI_DISK_LIMIT_MB sets the limit). Use smaller sizes."
    )


class Bench:
    def __init__(self, backend: Backend, device: Device, settings: Settings, folder: Path) -> None:
        self.backend, self.device, self.settings = backend, device, settings
        self.folder = folder
        self._numbers = itertools.count()
        self._living: Session | None = None
        self._holds_slot = self._has_joined = False
        self._helpers: list[Bench] = []
        self._refused: dict[str, TrialError] = {}
        """What failed to compile ahead, by digest. It need not take that long again."""
        self._holders: dict[str, Bench] = {}
        """The helpers that have a kernel loaded. Another process would have to read it again."""

    def prepare(self, codelets: Sequence[Codelet], *, may_call: bool) -> None:
        """Compiles them on all CPUs. With `may_call`, also where that takes a first call."""
        codelets = [*{codelet.digest: codelet for codelet in codelets}.values()]
        self._holders.clear()
        if getattr(self.backend, "compiles_many", False):
            self._compile_together(codelets)
            return
        benches = self._with_helpers(len(codelets))
        compile_on = functools.partial(self._compile_ahead, may_call=may_call)
        joins = getattr(self.backend, "joins_builds", False) and self.device.kind == "cpu"
        with self.reserved():
            if joins and len(codelets) > len(benches):
                self._has_joined = True
                shares = {b: codelets[n :: len(benches)] for n, b in enumerate(benches)}
                wholes = {bench: [share] for bench, share in shares.items()}
                compiling_ahead.each_its_own(wholes, Bench._compile_together)
                compiling_ahead.each_its_own(shares, compile_on)
            else:
                compiling_ahead.share_out(codelets, benches, compile_on)

    def forget_joined_builds(self) -> None:
        """In one, a configuration could use what only another declares."""
        if self._has_joined:
            self._has_joined = False
            self._holders.clear()
            self.close()

    @contextlib.contextmanager
    def load(
        self,
        codelet: Codelet,
        *,
        perturbed: bool = False,
        scratch: Collection[str] = (),
        thread_count: int | None = None,
        program: Program | None = None,
    ) -> Iterator[Loaded]:
        """Builds the codelet, unless its program is given, and loads it.

        The device is held until the block ends.
        """
        if error := self._refused.pop(codelet.digest, None):
            raise error
        if holder := self._holders.pop(codelet.digest, None):
            with (
                self.reserved(),
                holder.load(
                    codelet, perturbed=perturbed, scratch=scratch, thread_count=thread_count
                ) as loaded,
            ):
                yield loaded
            return
        program = program or self._build(codelet)
        thread_count = thread_count or codelet.manifest.threads
        with self.temporary() as data:
            inputs = _lay_out(codelet, program, data, perturbed, scratch)
            with self.reserved(), self._session(program, thread_count) as session:
                facts, metrics = session.load(program, data, self.settings.timeout_seconds)
                if threads.is_threaded(codelet):
                    facts["threads"] = str(thread_count or threads.count())
                yield Loaded(session, program, inputs, {**program.provenance, **facts}, metrics)

    def run_under(self, tool: Sequence[str], codelet: Codelet, calls: int) -> process.Finished:
        """The program gets all its requests at once, so a tool may start it more than once."""
        program, seconds = self._build(codelet), self.settings.timeout_seconds
        count = codelet.manifest.threads
        self.close()  # A tool may need the device to itself.
        with self.temporary() as data, self.reserved():
            _lay_out(codelet, program, data, False, ())
            if cell.current() and not program.lives_on:
                with self._session(program, count):  # Only a start makes a cell's build executable.
                    pass
            (data / "requests").write_text(script(program, data, calls))
            # In a file with a plain name, as some tools split their arguments at spaces.
            words = shlex.join(map(str, program.command))
            (data / "start").write_text(f"exec {words} <{data.name}/requests\n")
            fed = ("/bin/sh", f"{data.name}/start")
            environment = threads.environment(count) if count else {}
            return process.run(
                [*tool, *fed], seconds=seconds, folder=self.folder, environment=environment
            )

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
        return self.folder / str(next(self._numbers))

    @contextlib.contextmanager
    def temporary(self) -> Iterator[Path]:
        path = self.new_path()
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        for bench in (self, *self._helpers):
            bench._end_session()

    def _build(self, codelet: Codelet) -> Program:
        try:
            return self.backend.build(codelet, self.device, self.settings.timeout_seconds)
        except ExpressionError as error:
            raise TrialError(Status.INVALID, str(error)) from None

    def _with_helpers(self, jobs: int) -> list["Bench"]:
        """This bench and others like it, which work under its hold on the device."""
        for _ in range(len(self._helpers), compiling_ahead.worker_count(jobs) - 1):
            helper = Bench(self.backend, self.device, self.settings, self.folder)
            helper._numbers, helper._holds_slot = self._numbers, True
            self._helpers.append(helper)
        return [self, *self._helpers][:jobs]

    def _compile_ahead(self, bench: "Bench", codelet: Codelet, *, may_call: bool) -> None:
        try:
            program = bench._compile(codelet)
        except TrialError as error:
            self._refused[codelet.digest] = error
            return
        if may_call and program.first_call_seconds and self.device.kind == "cpu":
            with contextlib.suppress(TrialError), bench.load(codelet) as loaded:
                loaded.session.call(1, min(FIRST_CALL_SECONDS, self.settings.timeout_seconds))
                if bench is not self:
                    self._holders[codelet.digest] = bench

    def _compile_together(self, codelets: Sequence[Codelet]) -> None:
        """Which of them failed, and why, shows when each is loaded."""
        programs = []
        for codelet in codelets:
            with contextlib.suppress(TrialError):
                programs.append(self._build(codelet))
        if not programs:
            return
        with (
            contextlib.suppress(TrialError),
            self.reserved(),
            self._session(programs[0], None) as session,
        ):
            session.compile(programs, self.settings.timeout_seconds)

    def _compile(self, codelet: Codelet) -> Program:
        if (program := self._build(codelet)).lives_on:
            with self._session(program, None) as session:
                session.compile([program], self.settings.timeout_seconds)
        return program

    def _end_session(self) -> None:
        session, self._living = self._living, None
        if session is not None:
            session.close()

    @contextlib.contextmanager
    def _session(self, program: Program, thread_count: int | None) -> Iterator[Session]:
        seconds, cold = self.settings.timeout_seconds, self.settings.cold
        environment = threads.environment(thread_count) if thread_count else {}
        session = self._living or Session(
            program, self.folder, seconds, cold=cold, environment=environment
        )
        self._living = session
        try:
            yield session
        except BaseException as error:
            # After a fault or a stray write, nothing in that process can be trusted.
            if not (program.lives_on and getattr(error, "status", None) in HARMLESS):
                self._end_session()
            raise
        if not program.lives_on:
            self._end_session()


def _lay_out(
    codelet: Codelet, program: Program, data: Path, perturbed: bool, scratch: Collection[str]
) -> Inputs:
    try:
        if cell.current() and (excess := too_much_data(codelet)):
            raise TrialError(Status.INVALID, excess)
        inputs = Inputs.of(codelet, program, perturbed=perturbed)
        inputs.link_into(data, scratch=scratch)
        if codelet.manifest.launches:
            (data / "launches.json").write_text(schedule.dumps(schedule.of(codelet)))
    except ExpressionError as error:
        raise TrialError(Status.INVALID, str(error)) from None
    return inputs
