"""Starting an outside tool, and saying why it gave nothing."""

import math
import shutil
from collections.abc import Callable, Sequence

from cti.codelet.codelet import Codelet
from cti.confinement import cell
from cti.errors import CtiError, UnavailableError
from cti.execution import process
from cti.mining.features import Profile
from cti.plugin.protocols import Finding
from cti.plugin.stage import Stage

PROBE_SECONDS = 20
COUNTING_SECONDS, MAX_CALLS = 0.3, 2000
INSTEAD = "`cti profile --profiler cachegrind` simulates the caches without them."


def require(program: str, advice: str) -> str:
    if not (path := shutil.which(program)):
        raise UnavailableError(f"{program} is not on the PATH. {advice}")
    return path


def finding(subject: str, probe: Callable[[], str]) -> Sequence[Finding]:
    try:
        return [Finding(subject, True, probe())]
    except CtiError as error:
        return [Finding(subject, False, str(error))]


def refuse_in_a_cell(tool: str) -> None:
    if cell.current():
        raise UnavailableError(f"{tool} gets no hardware counters for confined code. {INSTEAD}")


def only_native(tool: str) -> Profile:
    return Profile({}, notes=[f"{tool} is for C, C++ and Fortran codelets."])


def calls_to_count(stage: Stage) -> int:
    """Enough that starting the program is a small part of what is counted."""
    return min(math.ceil(COUNTING_SECONDS / stage.seconds), MAX_CALLS)


def run(
    stage: Stage, tool: Sequence[str], calls: int, changed: Codelet | None = None
) -> process.Finished:
    try:
        return stage.run(tool, calls, changed)
    except process.ChildTimeoutError:
        seconds = stage.runner.settings.timeout_seconds
        advice = "Raise --timeout, or use smaller sizes."
        raise CtiError(f"{tool[0]} was cut short after {seconds:g} s. {advice}") from None
    except process.ChildError as error:
        raise CtiError(f"{tool[0]} {error}.") from None


def has_called(finished: process.Finished) -> bool:
    """Whether the program answered all three requests. Some tools hide its exit code."""
    answers = (line.partition("\t")[0] for line in finished.output.splitlines())
    return finished.code == 0 and sum(answer == "ok" for answer in answers) >= 3


def complaint(finished: process.Finished) -> str:
    lines = (line.strip() for line in (finished.log or finished.output).splitlines())
    said = " ".join([line for line in lines if any(map(str.isalpha, line))][:3])
    return said[:300].rstrip(".: ") or f"it {process.describe_ending(finished.code)}"
