"""A change for a program that frees large blocks and pays for their pages again, step after step.

No codelet shows that cost as the program has it, so the program's own page faults decide.
"""

import re
import resource
from collections.abc import Sequence
from pathlib import Path

from cti.extraction.results import HotSpot
from cti.program import running
from cti.program.workspace import Workspace
from cti.source import typed
from cti.source.edits import ENCODING
from cti.tuning.recipe import Candidate, Recipe
from cti.tuning.technique import Advice
from cti.workflows.programs.changes import Change

MIN_SHARE = 0.03
SNIPPET = Path(__file__).with_name("keep_freed_memory.c")
ALLOCATES = re.compile(rb"\b(malloc|calloc|realloc|new|vector|\w*memalign|aligned_alloc)\b")
# What the snippet sets, as glibc reads it from the environment.
KEEPING = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**62)}
REASON = (
    "The program frees large blocks and takes them again. Each time, the C library returned them "
    "to the system, which cost {:,} page faults in a run."
)
NOTE = "Freed memory now stays with the process until it ends."


def change(spots: Sequence[HotSpot], original: Workspace, folder: Path) -> Change | None:
    homes = (
        (spot, path)
        for spot in spots
        if spot.codelet.language != "fortran"
        if any(ALLOCATES.search(file.read()) for file in spot.codelet.code.values())
        for path in map(spot.files.get, spot.codelet.units)
        if path and (folder / path).is_file()
    )
    if (home := next(homes, None)) is None:
        return None
    seconds, faults, system_seconds = _costs(original, {})
    if system_seconds < MIN_SHARE * seconds:
        return None
    _, kept_faults, kept_seconds = _costs(original, KEEPING)
    share = (system_seconds - kept_seconds) / seconds
    if 2 * kept_faults > faults or share < MIN_SHARE:
        return None
    spot, path = home
    reason = REASON.format(faults - kept_faults)
    advice = Advice("keep freed memory", reason, exact=True, edits_source=True)
    return Change(
        spot,
        Candidate(Recipe(), spot.codelet, (advice,), {}),
        spot.codelet,
        {path: _with_snippet((folder / path).read_bytes())},
        build_flags={},
        notes=(NOTE,),
        speedup=1 / (1 - min(share, 0.9)),
        is_identical=True,
        is_of_program=True,
    )


def _with_snippet(content: bytes) -> bytes:
    gap = "\n" if content.endswith(b"\n") else "\n\n"
    added = typed.with_line_ends_of(content.decode(ENCODING), gap + SNIPPET.read_text())
    return content + added.encode()


def _costs(original: Workspace, environment: dict[str, str]) -> tuple[float, int, float]:
    """A run's seconds, its page faults, and its seconds in the system."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    (run := running.run(original, environment)).discard()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return run.seconds, after.ru_minflt - before.ru_minflt, after.ru_stime - before.ru_stime
