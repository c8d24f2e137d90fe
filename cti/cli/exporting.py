"""Commands that take results out of CTI."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cti import decoding
from cti.cli import console, options
from cti.errors import InputError


def patch(
    codelet: options.Codelet,
    exact: options.Exact = False,
    threads: options.Threads = False,
    hint: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Print hint N of `cti hints` instead, checked or not."),
    ] = None,
    source_only: Annotated[
        bool, Option("--source-only", help="Leave out the changes to codelet.toml.")
    ] = False,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Print the best confirmed recipe as a diff, for `patch -p1` in the codelet's folder."""
    if hint is not None:
        _patch_of_hint(codelet, hint, device, exact, threads, source_only, as_json)
        return
    with console.subject(codelet, as_tuned=True) as (subject, owner, _):
        from cti.tuning.results import spelled
        from cti.workflows import reports
        from cti.workflows.codelets import exporting, patches
        from cti.workflows.references import holds_options

        best = exporting.best(subject, device, exact=exact, threads=threads)
        found, tuned = patches.NONE, subject.codelet
        original = tuned if holds_options(codelet) else subject.before_options(owner)
        sizes = tuned.manifest.sizes
        at = f" at {spelled(sizes)}" if sizes != original.manifest.sizes else ""
        if best.trial:
            found = patches.between(original, tuned, best.codelet, source_only=source_only)
        elif not best.notes:
            _warn(exporting.earlier_gain(subject, owner))
    _warn(best.notes)
    if as_json:
        trial = best.trial and reports.trial(best.trial)
        notes = [*best.notes, *found.instructions]
        console.print_json({"patch": decoding.text(found.diff), "trial": trial, "notes": notes})
        return
    name = shlex.quote(subject.name)
    none = f"No recipe has a confirmed gain yet{at}. Try: cti hints {name} --try 3"
    console.warn(best.trial.summary if best.trial else none, "dim")
    is_shown = found.diff.startswith(b"#") and sys.stdout.isatty()
    for instruction in () if is_shown else found.instructions:
        console.warn(instruction, "dim")
    if found.changes_manifest and not Path(codelet).is_dir():
        console.warn("If you have no codelet.toml to patch, add --source-only.", "dim")
    if found.diff and not Path(codelet).is_dir() and (place := patches.place_of(original)):
        console.warn(f"Apply it with: patch -p1 -d {shlex.quote(str(place))}", "dim")
    _write(found.diff)


def _patch_of_hint(
    codelet: str,
    number: int,
    device: str | None,
    exact: bool,
    threads: bool,
    source_only: bool,
    as_json: bool,
) -> None:
    with console.subject(codelet) as (subject, owner, progress):
        from cti.workflows import reports
        from cti.workflows.hints import advising, hinting, previews

        chosen = advising.Options(device, exact, threads=threads)
        found = previews.of_hint(
            subject,
            hinting.hints(subject, owner, 0, chosen, progress),
            number,
            source_only=source_only,
        )
    console.warn(found.verdict, "dim" if found.is_checked else "yellow")
    if as_json:
        trial = found.trial and reports.trial(found.trial)
        text = decoding.text(found.diff)
        console.print_json({"patch": text, "trial": trial, "checked": found.is_checked})
        return
    if source_only and not found.diff:
        console.warn("The hint changes no source. Leave out --source-only to see its settings.")
    _write(found.diff)


def _write(diff: bytes) -> None:
    """Byte for byte, but for a terminal, which would obey escapes in someone else's source."""
    if sys.stdout.isatty():
        print(console.CONTROL.sub("?", decoding.text(diff).replace("\r\n", "\n")), end="")
    else:
        sys.stdout.buffer.write(diff)


def export(
    codelet: options.Codelet,
    target: Annotated[
        Path | None,
        Argument(metavar="DIR", help="A new or empty folder; with --header, any folder or a file."),
    ] = None,
    best: Annotated[bool, Option("--best", help="Apply the best confirmed recipe.")] = False,
    header: Annotated[
        bool,
        Option("--header", help="Write a C++ header that picks a configuration as a program runs."),
    ] = False,
    top: Annotated[
        int | None,
        Option(min=1, max=100, metavar="N", help="A header's candidates for a device and size; 5."),
    ] = None,
    sources: Annotated[
        bool, Option("--sources", help="A header also holds the kernel's source, as it was tuned.")
    ] = False,
    exact: options.Exact = False,
    threads: options.Threads = False,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Write a codelet's folder, which `make` builds, runs and checks; or a header for C++."""
    if header:
        if exact or threads or device:
            raise InputError(
                "A header holds every device's configurations. Leave out --exact, --threads and "
                "--device."
            )
        _header(codelet, target, top, sources, as_json)
        return
    if target is None or top or sources:
        raise InputError("Name a folder, as in `cti export gemm out`; or give --header.")
    with console.subject(codelet, as_tuned=best) as (subject, _, progress):
        from cti.workflows import reports
        from cti.workflows.codelets import exporting
        from cti.workflows.searches import headers

        if target.suffix.lower() in headers.SUFFIXES and not target.is_dir():
            raise InputError(f"{target} would be a folder. For a C++ header, add --header.")
        exporting.check_target(target)
        baseline = exporting.Best(subject.codelet, None)
        chosen = exporting.best(subject, device, exact=exact, threads=threads) if best else baseline
        progress.working(f"Exporting {subject.name}")
        warnings = [*chosen.notes, *exporting.export(subject, chosen.codelet, target, device)]
    _warn(warnings)
    if as_json:
        trial = chosen.trial and reports.trial(chosen.trial)
        console.print_json({"folder": str(target), "trial": trial, "warnings": warnings})
        return
    if best:
        console.say(chosen.trial.summary if chosen.trial else "No recipe has a confirmed gain.")
    run = f" Run it with: make -C {shlex.quote(str(target))}"
    console.say(f"Exported {subject.name}.{run * (exporting.NO_OUTPUTS not in warnings)}")


def _header(
    codelet: str, given: Path | None, top: int | None, sources: bool, as_json: bool
) -> None:
    with console.repository() as (owner, progress):
        from cti.tuning.header import writing
        from cti.tuning.results import spelled
        from cti.workflows import references
        from cti.workflows.searches import headers

        row = references.row_named(codelet, owner, progress, as_tuned=True)
        target = headers.target_of(given, row.name)
        made = headers.make(row, owner, top or headers.USUAL_TOP, progress, with_sources=sources)
        headers.write(made, target)
    table, namespace = made.table, writing.namespace(row.name)
    entries = [
        (
            entry,
            dict(zip(table.sizes, entry.sizes, strict=True)),
            [table.configurations[n].values for n in entry.ranking],
        )
        for entry in table.entries
    ]
    if as_json:
        listed = [{"device": e.device, "sizes": s, "candidates": own} for e, s, own in entries]
        names = {"header": str(target), "namespace": namespace, "sizes": table.sizes}
        more = {"warnings": made.notes, "patch": decoding.text(made.edit)}
        console.print_json({**names, "entries": listed, **more})
        _warn(made.notes)
        return

    def known(sizes: dict[str, int]) -> str:
        return spelled({name: size for name, size in sizes.items() if size})

    rows = (
        [
            entry.device or "Any other",
            known(sizes) or "any",
            own[0].get("recipe") or spelled(own[0]),
            len(own),
        ]
        for entry, sizes, own in entries
    )
    console.table(["Device", "Sizes", "First choice", ">Candidates"], rows)
    arguments = f"device_name, {{{', '.join(table.sizes)}}}" if table.sizes else "device_name"
    console.say(f"\nWrote {target}. Call {namespace}::select({arguments}), or use its Tuner.")
    for formula in table.launches:
        console.say(f"Launch {formula}.")
    if all(one.launch for one in table.configurations):
        console.say(f"{namespace}::launch(configuration, sizes) works that out.")
    _warn(made.notes)
    sys.stdout.flush()
    _write(made.edit)


def _warn(notes: Sequence[str]) -> None:
    for note in notes:
        console.warn(note)
