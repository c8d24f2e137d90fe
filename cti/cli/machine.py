"""Commands that tell what works on this machine. They need no repository."""

import dataclasses

import typer

from cti.cli import console, options

MARKS = {True: ("yes", "green"), False: ("no", "yellow")}


def devices(as_json: options.Json = False) -> None:
    """List the devices that can run codelets."""
    from cti.workflows import diagnosis

    with console.working() as progress:
        progress.working("Looking for devices")
        found, reasons = diagnosis.devices()
    if as_json:
        listed = [dataclasses.asdict(device) for device in found]
        console.print_json({"devices": listed, "unavailable": reasons})
        return
    console.table(
        ["Id", "Kind", "Name", "Driver"], ([d.id, d.kind, d.name, d.driver] for d in found)
    )
    for runtime, reason in reasons.items():
        console.say(f"No {runtime} device: {reason}", "dim")


def plugins(as_json: options.Json = False) -> None:
    """List the plugins, and whether each works here."""
    from cti.workflows import diagnosis

    with console.working() as progress:
        progress.working("Loading the plugins")
        found = diagnosis.plugins()
    if as_json:
        console.print_json({"plugins": [dataclasses.asdict(plugin) for plugin in found]})
        return
    console.table(
        ["Kind", "Name", "Here", "What it is"],
        (
            [p.kind, p.name, console.text(*MARKS[p.works]), f"{p.summary}\n{p.problem}".strip()]
            for p in found
        ),
    )


def doctor(as_json: options.Json = False) -> None:
    """Say what works on this machine, and what to install for the rest."""
    from cti.workflows import diagnosis

    with console.working() as progress:
        progress.working("Looking at compilers and devices")
        found = diagnosis.findings()
    is_usable = all(finding.works for finding in found if finding.is_essential)
    if as_json:
        console.print_json({"ok": is_usable, "checks": [dataclasses.asdict(f) for f in found]})
    else:
        rows = ([f.subject, console.text(*MARKS[f.works]), f.detail] for f in found)
        console.table(["What", "Here", "Detail"], rows)
    raise typer.Exit(0 if is_usable else 1)
