"""Running a compiler, so that its failure is a trial's."""

from collections.abc import Sequence
from pathlib import Path

from cti import cache
from cti.execution import process
from cti.execution.measurement import Status, TrialError


def compile_in(folder: Path, command: Sequence[str], seconds: float) -> str:
    """Gives its log."""
    try:
        # Its temporary files stay in the folder, so that a compiler cut short leaves none behind.
        finished = process.run(
            command, seconds=seconds, folder=folder, environment={"TMPDIR": str(folder)}
        )
    except process.ChildTimeoutError as error:
        message = f"The compiler was cut short after {seconds:.2g} s."
        raise TrialError(Status.TIMEOUT, message, error.log) from None
    except process.ChildError as error:
        raise TrialError(Status.COMPILE_ERROR, f"The compiler {error}.", error.log) from None
    if finished.code != 0:
        cache.require_room(finished.log)
        # Wrappers include the kernel from their own folder; people know it by its plain name.
        raise TrialError.from_compiler((finished.log + finished.output).replace("wrapper/../", ""))
    return finished.log
