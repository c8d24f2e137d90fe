"""What the baseline did on one set of inputs, and so what every recipe must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet import arrays
from cti.execution import checking
from cti.execution.checking import Reference
from cti.execution.inputs import Inputs
from cti.execution.measurement import Status, TrialError
from cti.execution.session import Damage


@dataclass(frozen=True)
class Oracle:
    references: Sequence[Reference]
    baseline: Path | None
    """The folder of the baseline's outputs, if it ran."""
    scratch: tuple[str, ...] = ()
    """The inputs that the baseline writes to, and so a recipe may."""
    capped: tuple[str, ...] = ()
    """The arrays whose `while` loop the baseline did not finish."""

    @classmethod
    def from_baseline(
        cls, inputs: Inputs, saved: Path, damage: Damage, *, use_expected: bool
    ) -> "Oracle":
        references = []
        for buffer in inputs.outputs:
            values = own = saved / buffer.file_name
            if use_expected and (expected := arrays.expected(inputs.codelet, buffer.argument)):
                values = own.with_suffix(".expected")
                checking.keep_unwritten(buffer, expected, own, values)
            references.append(Reference(buffer, values, inputs.codelet.order))
        return cls(references, saved, damage.modified, damage.capped)

    @classmethod
    def from_expected(cls, inputs: Inputs) -> "Oracle | None":
        """For a baseline that fails. None unless every output has an `expected` file."""
        references = [
            Reference(buffer, expected, inputs.codelet.order)
            for buffer in inputs.outputs
            if (expected := arrays.expected(inputs.codelet, buffer.argument))
        ]
        return cls(references, None) if 0 < len(references) == len(inputs.outputs) else None

    def judge(self, saved: Path, damage: Damage) -> bool:
        """Raises TrialError on a wrong output. Tells if it is the baseline's, bit for bit."""
        if damage.overrun:
            raise _wrong(f"The kernel wrote outside {damage.overrun[0]}.")
        if modified := [name for name in damage.modified if name not in self.scratch]:
            raise _wrong(f"The kernel changed the input {modified[0]}; the baseline does not.")
        identical = self.baseline is not None
        for reference in self.references:
            actual = saved / reference.buffer.file_name
            own = self.baseline / actual.name if self.baseline else None
            same = own is not None and (own == actual or checking.are_identical(own, actual))
            identical = identical and same
            if not (same and reference.values == own) and (mismatch := reference.mismatch(actual)):
                raise _wrong(mismatch)
        return identical


def _wrong(message: str) -> TrialError:
    return TrialError(Status.WRONG_OUTPUT, message)
