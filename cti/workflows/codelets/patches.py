"""The best recipe as a diff for the person's own files, and what a diff cannot say."""

import dataclasses
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cti.codelet import schedule
from cti.codelet.codelet import Codelet
from cti.tuning import diffs, parameters, promoting


@dataclass(frozen=True)
class Patch:
    diff: bytes
    instructions: Sequence[str]
    """For a build that does not read codelet.toml."""
    changes_manifest: bool


NONE = Patch(b"", (), changes_manifest=False)


def between(original: Codelet, tuned: Codelet, best: Codelet, *, source_only: bool) -> Patch:
    """`original` is as the person has it, and `tuned` has what the options of `cti tune` added."""
    after = best
    if original is not tuned:
        after = promoting.standing_alone(original, best, stays_tunable=not source_only)
        after = after.with_keys(name=original.name, sizes=original.manifest.sizes)
        after = dataclasses.replace(after, written=original.written)
    edits = diffs.of_source(original, after)
    diff = edits if source_only else diffs.whole(original, after)
    instructions = list(_build_command(best))
    if source_only:
        instructions += _left_out(original, tuned, best)
        if not diff:
            instructions.insert(0, "The recipe changes no source, so the patch is empty.")
    return Patch(diff, instructions, diff != edits)


def _build_command(best: Codelet) -> Iterator[str]:
    if best.manifest.is_native:
        command = shlex.join([*shlex.split(str(best.compiler)), *best.flags])
        parts = ", and the [parts] that codelet.toml gains" if best.manifest.parts else ""
        yield f"Build with: {command}{parts}"


def _left_out(original: Codelet, tuned: Codelet, best: Codelet) -> Iterator[str]:
    """What only the changes to codelet.toml would have told."""
    if original.parameters:
        macros = (f"-D{name}={best.macros[name]}" for name in original.parameters)
        yield f"Define its parameters: {shlex.join(macros)}"
    if not best.manifest.is_native and best.flags != tuned.flags:
        yield f"Build with: {shlex.join(best.flags)}"
    before, after = (schedule.entry_of(one, one.manifest.entry) for one in (tuned, best))
    if before != after:
        yield f"Call {after}."
    if launch := parameters.launch_change(tuned, best):
        yield launch
