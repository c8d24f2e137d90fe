"""What llvm-mca's model of the processor says about one iteration."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cti import cache, host
from cti.errors import CtiError
from cti.execution import process
from cti_plugins.profilers.counters.numbers import plain
from cti_plugins.profilers.machine_code.x86 import Operation

SECONDS, ITERATIONS = 30, 100
MISSING = "llvm-mca is missing (on Debian: apt install llvm)"
UNITS = (
    ("Div", "the divider"),
    (r"AGU|Load|LSU", "the load ports"),
    ("Store", "the store ports"),
    (r"FP", "the floating-point ports"),
    (r"ALU|BRU|Mul", "the integer ports"),
)


@dataclass(frozen=True)
class Estimate:
    model: str
    cycles: float
    """With the dependences through registers."""
    port_cycles: float
    """If no instruction waited for another."""
    port: str
    report: str


def estimate(iteration: Sequence[Operation]) -> Estimate:
    """Raises CtiError, with a clause, if there is none."""
    if (tool := _newest()) is None:
        raise CtiError(MISSING)
    # It would take a call for 100 cycles.
    lines = [_spelled(one) for one in iteration if one.kind != "call"]
    with cache.scratch() as folder:
        (folder / "loop.s").write_text("\n".join(["again:", *lines, ""]))
        for model in _models(tool, folder):
            command = [tool, f"-mcpu={model}", f"-iterations={ITERATIONS}", "loop.s"]
            finished = process.run(command, seconds=SECONDS, folder=folder)
            if finished.code == 0 and not re.search("error:|not a recognized", finished.log):
                return read(finished.output, model)
    said = finished.log.strip().partition("\n")[0]
    reason = said or f"it {process.describe_ending(finished.code)}"
    raise CtiError(f"llvm-mca refuses the loop ({reason})")


def read(report: str, model: str) -> Estimate:
    def number(label: str) -> float:
        if not (found := re.search(rf"^{label}: +([1-9]\d{{0,15}})$", report, re.M)):
            raise CtiError(f'llvm-mca\'s report has no "{label}"')
        return float(found[1])

    names = re.findall(r"^\[[\d.]+\] +- (\w+)$", report, re.M)
    row = report.partition("Resource pressure per iteration:\n")[2].splitlines()[1:2]
    pressures = [plain(word) or 0.0 for word in "".join(row).split()]
    pressure, name = max(zip(pressures, names, strict=False), default=(0.0, ""))
    issue_cycles = number("Total uOps") / number("Iterations") / number("Dispatch Width")
    unit = next((words for pattern, words in UNITS if re.search(pattern, name)), "a port")
    return Estimate(
        model,
        number("Total Cycles") / number("Iterations"),
        max(pressure, issue_cycles),
        f"{unit} ({name})" if pressure > issue_cycles else "the issue width",
        report,
    )


def _spelled(one: Operation) -> str:
    return f"{one.name} again" if one.name.startswith("j") and not one.is_indirect else one.plain


def _models(tool: str, folder: Path) -> list[str]:
    """This processor's, and then the nearest that every version knows and that has its features."""
    version = process.run([tool, "--version"], seconds=SECONDS, folder=folder).output
    known = re.findall(r"Host CPU: (?!generic|x86-64)([\w-]+)", version)
    flags = host.cpu_flags()
    relatives = ["znver4", "znver3", "znver2"] if "sse4a" in flags else []
    return [*known, *relatives, "icelake-server" if "avx512f" in flags else "skylake"]


def _newest() -> str | None:
    numbered = (p.name for f in os.get_exec_path() for p in Path(f).glob("llvm-mca-[0-9]*"))
    versions = sorted(numbered, key=lambda name: [*map(int, re.findall(r"\d+", name))])
    return next(filter(shutil.which, [*reversed(versions), "llvm-mca"]), None)
