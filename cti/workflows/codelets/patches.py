"""The best recipe as a diff for the person's own files, and what a diff cannot say."""

import contextlib
import dataclasses
import glob
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cti.codelet import folder, schedule
from cti.codelet.codelet import Codelet
from cti.codelet.files import File
from cti.tuning import diffs, parameters, promoting
from cti.tuning.results import spelled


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
    undefined: list[str] = []
    if source_only:
        after, undefined = promoting.with_defaults(after, original.parameters)
    edits = diffs.of_source(original, after)
    diff = edits if source_only else diffs.whole(original, after)
    instructions = list(_build_command(best))
    if original is not tuned and tuned.manifest.sizes:
        instructions.append(f"It won at {spelled(tuned.manifest.sizes)}.")
    if source_only:
        instructions += _left_out(undefined, tuned, best)
        if not diff:
            instructions.insert(0, "The recipe changes no source, so the patch is empty.")
        elif instructions:  # `patch` and `git apply` pass over what precedes a diff.
            lines = "\n".join(instructions).splitlines()
            return Patch(
                "".join(f"# {line}\n" for line in lines).encode() + diff, instructions, False
            )
    return Patch(diff, instructions, diff != edits)


def place_of(original: Codelet) -> Path | None:
    """The folder a little below the current one that has its sources, unless this one does."""
    first = original.manifest.sources[0]
    patterns = (levels + glob.escape(first) for levels in ("", "[!.]*/", "[!.]*/[!.]*/"))
    for path in (path for pattern in patterns for path in sorted(Path().glob(pattern))):
        with contextlib.suppress(OSError):
            is_export = folder.manifest_in(path.parents[first.count("/")]) is not None
            if File.at(path) == original.files[first] and not is_export:
                return None if path == Path(first) else path.parents[first.count("/")]
    return None


def opening(original: Codelet, tuned: Codelet) -> bytes:
    """The edit after which the person's source takes its parameters as macros. It tunes nothing."""
    return diffs.of_source(original, promoting.standing_alone(original, tuned, stays_tunable=True))


def _build_command(best: Codelet) -> Iterator[str]:
    if best.manifest.is_native:
        command = shlex.join([*shlex.split(str(best.compiler)), *best.flags])
        parts = ", and the [parts] that codelet.toml gains" if best.manifest.parts else ""
        yield f"Build with: {command}{parts}"


def _left_out(undefined: Sequence[str], tuned: Codelet, best: Codelet) -> Iterator[str]:
    """What only the changes to codelet.toml would have told."""
    if undefined:
        macros = (f"-D{name}={best.macros[name]}" for name in undefined)
        yield f"Define its parameters: {shlex.join(macros)}"
    if not best.manifest.is_native and best.flags != tuned.flags:
        yield f"Build with: {shlex.join(best.flags)}"
    before, after = (schedule.entry_of(one, one.manifest.entry) for one in (tuned, best))
    if before != after:
        yield f"Call {after}."
    if change := parameters.launch_change(tuned, best):
        assert best.manifest.launch is not None
        yield f"Launch it as {parameters.launch_formula(best.manifest.launch)}."
        yield change
