"""What running a codelet comes to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from cti.errors import CtiError

LOG_CHARACTERS = 8000
TRANSFERS = "transfer_seconds"
"""A metric: what a call spends on moving data to a device and back, beyond its own seconds."""
ERROR_LINE = re.compile(r"\berror\b(?! generated)|undefined reference|cannot find", re.IGNORECASE)


class Status(StrEnum):
    OK = "ok"
    WRONG_OUTPUT = "wrong-output"
    COMPILE_ERROR = "compile-error"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    INVALID = "invalid"


@dataclass(frozen=True)
class Measurement:
    status: Status
    samples: tuple[float, ...] = ()
    """The seconds of each timed call; none on failure."""
    message: str = ""
    log: str = ""
    """The compiler's or the kernel's own words, on failure."""
    identical: bool | None = None
    """Whether every output equalled the baseline's bit for bit, in every check."""
    checks: tuple[str, ...] = ()
    """The inputs on which the outputs were really compared."""
    warnings: tuple[str, ...] = ()
    provenance: Mapping[str, str] = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    @property
    def seconds(self) -> float | None:
        """The fastest call: noise only ever adds time."""
        return min(self.samples, default=None)


class TrialError(CtiError):
    """The code under test failed. The runner turns this into a measurement."""

    def __init__(self, status: Status, message: str, log: str = "") -> None:
        super().__init__(message)
        self.status = status
        half = LOG_CHARACTERS // 2
        self.log = log if len(log) <= LOG_CHARACTERS else f"{log[:half]}\n[…]\n{log[-half:]}"

    @classmethod
    def from_compiler(cls, log: str) -> "TrialError":
        lines = [line.strip() for line in log.splitlines() if line.strip()]
        errors = filter(ERROR_LINE.search, lines)
        first = next(errors, lines[0] if lines else "The compiler failed and gave no reason.")
        return cls(Status.COMPILE_ERROR, first[:500], log)

    def measurement(self, provenance: Mapping[str, str]) -> Measurement:
        return Measurement(self.status, message=str(self), log=self.log, provenance=provenance)
