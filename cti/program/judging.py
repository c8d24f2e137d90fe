"""Whether a run of the patched program did what the original's runs do."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from cti.errors import CtiError, InputError
from cti.program import libraries, running, tokens
from cti.program.running import Run
from cti.program.workspace import Workspace

DEFAULT_TOLERANCE = 1e-6
MAX_TEXT_BYTES = 256 << 20
"""Anything larger, and anything binary, must be the same byte for byte."""
MAX_RUNS_KEPT = 6


@dataclass(frozen=True)
class _Output:
    digest: str
    path: Path
    workspace: Workspace

    def text(self) -> tokens.Text | None:
        """None for a binary or a large file."""
        if self.path.stat().st_size > MAX_TEXT_BYTES:
            return None
        if b"\0" in (content := self.path.read_bytes()):
            return None
        return tokens.Text(content.replace(bytes(self.workspace.mirror), b""))


class Judge:
    """`check` is a shell command that takes the comparison's place. `run` runs the original."""

    def __init__(
        self,
        original: Workspace,
        tolerance: float,
        check: str | None,
        run: Callable[..., Run] = running.run,
    ) -> None:
        self._run = run
        self._original, self._tolerance, self.check = original, tolerance, check
        self._known: list[Mapping[str, _Output]] = []
        self._standards: dict[str, tokens.Standard | None] = {}
        self._first = self._learn(run(original, check=check))
        if self._first.objection:
            raise InputError(f"--check fails on the unpatched program: {self._first.objection}")
        self.seconds = self._first.seconds
        if not check:
            self.time_original()
            clocks = libraries.built("libclocks.so", [Path(__file__).with_name("clocks.c")])
            hurried = {**libraries.preloading(clocks), "CTI_ROOT": str(original.root)}
            if (other := run(original, hurried, 5 * self.seconds + 10)).code == self._first.code:
                self._learn(other)

    def time_original(self) -> float:
        run = self._run(self._original)
        if run.code != self._first.code:
            raise CtiError(
                f"The unpatched program does not end the same way each time: it {run.ending}"
            )
        if len(self._known) < MAX_RUNS_KEPT and not self.check:
            self._learn(run)
        else:
            run.discard()
        return run.seconds

    def objection(self, run: Run, workspace: Workspace) -> str | None:
        """A clause on what the run did otherwise."""
        if run.code != self._first.code and (not self.check or run.was_killed or run.code is None):
            return f"it {workspace.unmoved(run.ending).splitlines()[0].rstrip(':.')}"
        if self.check:
            return run.objection and f"--check fails: {run.objection}"
        outputs = _outputs(run, workspace)
        are_alike = all(known.keys() == self._known[0].keys() for known in self._known)
        if are_alike and (extra := outputs.keys() - self._known[0].keys()):
            return f"it writes {min(extra)}, which the original does not"
        for name in self._always_written():
            if name not in outputs:
                return f"it does not write {name}"
            if difference := self._difference(name, outputs[name]):
                return f"{name} {difference}"
        return None

    @property
    def sees_results(self) -> bool:
        """A binary file that varies may be where they are."""
        if self.check:
            return True
        standards = {name: self._standard(name) for name in self._always_written()}
        binary = [name for name, standard in standards.items() if not standard]
        shown = any(standard and standard.shows_results for standard in standards.values())
        return all(map(self._is_constant, binary)) and (shown or bool(binary))

    def _difference(self, name: str, output: _Output) -> str | None:
        if any(output.digest == known[name].digest for known in self._known):
            return None
        standard, text = self._standard(name), output.text()
        if standard and text:
            return standard.difference(text)
        return "has other bytes" if standard or self._is_constant(name) else None

    def _standard(self, name: str) -> tokens.Standard | None:
        if name not in self._standards:
            distinct = {known[name].digest: known[name] for known in self._known}
            texts = [text for output in distinct.values() if (text := output.text())]
            is_text = len(texts) == len(distinct)
            self._standards[name] = tokens.Standard(texts, self._tolerance) if is_text else None
        return self._standards[name]

    def _is_constant(self, name: str) -> bool:
        return len({known[name].digest for known in self._known}) == 1

    def _always_written(self) -> list[str]:
        return [name for name in self._known[0] if all(name in known for known in self._known)]

    def _learn(self, run: Run) -> Run:
        outputs = _outputs(run, self._original)
        for name in list(self._standards):
            if name not in outputs or all(
                outputs[name].digest != k[name].digest for k in self._known
            ):
                del self._standards[name]
        self._known.append(outputs)
        return run


def _outputs(run: Run, workspace: Workspace) -> dict[str, _Output]:
    """A file's name may hold the date or a process id, so its digits do not count."""
    paths = {"the output": run.output, "the error output": run.errors}
    seen: Counter[str] = Counter()
    for path in sorted(filter(Path.is_file, run.written.rglob("*"))):
        name = re.sub(r"\d+", "#", str(path.relative_to(run.written)))
        seen[name] += 1
        paths[f"the file {name} ({seen[name]})" if seen[name] > 1 else f"the file {name}"] = path
    return {name: _Output(_digest(path), path, workspace) for name, path in paths.items()}


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
