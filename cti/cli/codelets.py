"""Commands that store codelets and look at them."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cti import decoding
from cti.cli import console, options, views

if TYPE_CHECKING:
    from cti.repository import models


def _for_source(*names: str, metavar: str, help: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="For a bare source file")


FASTEST_SHOWN = 3
Texts = list[str] | None


def import_(
    paths: Annotated[
        list[Path],
        Argument(
            help="Codelet folders, folders of those, .zip or .tar.gz files, T1 files or sources.",
            readable=False,
        ),
    ],
    name: Annotated[str | None, Option(help="Store it under this name.")] = None,
    public: Annotated[bool, Option("--public", help="Let everyone see it.")] = False,
    team: Annotated[str | None, Option("--group", help="Let this group see it.")] = None,
    size: Annotated[Texts, Option(metavar="n=N", help="Set a size.")] = None,
    entry: Annotated[str | None, _for_source(metavar="NAME", help="The function to call.")] = None,
    value: Annotated[Texts, _for_source(metavar="a=2.5", help="A scalar's value.")] = None,
    shape: Annotated[Texts, _for_source(metavar="x=n,m", help="An array's shape.")] = None,
    role: Annotated[Texts, _for_source(metavar="x=in", help="in, out, inout or scratch.")] = None,
    data: Annotated[Texts, _for_source(metavar="x=FILE", help="An array's data.")] = None,
    total: Annotated[str, _for_source("--global", metavar="n,m", help="Work-items in all.")] = "",
    group: Annotated[str, _for_source("--local", metavar="16,16", help="A group's shape.")] = "",
    param: Annotated[
        Texts, _for_source(metavar="P=1,2,4", help="An undefined macro to tune.")
    ] = None,
    flags: Annotated[str | None, _for_source(metavar="TEXT", help="The baseline's flags.")] = None,
    compiler: Annotated[str | None, _for_source(metavar="CMD", help="Its compiler.")] = None,
    include: Annotated[Texts, _for_source("-I", metavar="DIR", help="An include folder.")] = None,
    define: Annotated[Texts, _for_source("-D", metavar="NAME=VALUE", help="A macro.")] = None,
    as_json: options.Json = False,
) -> None:
    """Store codelets. For a source file, the manifest is drafted from the signature."""
    with console.repository() as (owner, progress):
        from cti.repository.sharing import Audience
        from cti.workflows import reports, typed_options
        from cti.workflows.codelets import importing

        audience = Audience.chosen(owner, public=public, group=team)
        files = typed_options.assignments("--data", data or ())
        chosen = typed_options.draft_options(
            name=name,
            entry=entry,
            size=size or (),
            value=value or (),
            shape=shape or (),
            role=role or (),
            param=param or (),
            data={array: Path(file).expanduser() for array, file in files.items()},
            total=total,
            group=group,
            flags=flags,
            defines=define or (),
            compiler=compiler,
            include_folders=map(Path, include or ()),
        )
        imported = importing.import_paths(paths, owner, chosen, audience, progress)
    if as_json:
        found = [
            reports.codelet(one.row) | {"new": one.is_new, "assumptions": one.assumptions}
            for one in imported
        ]
        console.print_json({"codelets": found})
        return
    for one in imported:
        console.say(f"Imported {one.row.name}." if one.is_new else f"{one.row.name} is unchanged.")
        for assumption in one.assumptions:
            console.say(assumption, "dim", indent=2)
    if len(imported) == 1 and imported[0].row.revision.has_source:
        console.say(f"Next: {_next_step(imported[0].row)}", "dim")


def _next_step(row: "models.Codelet") -> str:
    name = shlex.quote(row.name)
    if row.revision.parameters:
        return f"cti tune {name}"
    return f"cti hints {name} --try 3, or cti tune {name} --param MACRO=A,B"


def list_(
    query: Annotated[Texts, Argument(help="Words from a name, description or tag.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the stored codelets: your own first, and the starters apart."""
    with console.repository() as (owner, _):
        from cti.repository import codelets, naming
        from cti.repository.accounts import STARTERS
        from cti.workflows import reports

        names = naming.addresses(owner)
        rows = list(codelets.search(owner, " ".join(query or ())))
    if as_json:
        console.print_json({"codelets": [reports.codelet(row) for row in rows]})
        return
    if not rows:
        console.say("No codelet matches." if query else "There are no codelets yet.")
        return
    theirs = sorted(
        (r for r in rows if r.owner.username != STARTERS), key=lambda r: r.owner != owner
    )
    starters = [row for row in rows if row.owner.username == STARTERS]
    if theirs:
        console.table(
            ["Name", "Language", "Owner", "Description"],
            (
                [names[r.id], r.revision.language or "no source", r.owner.username, r.description]
                for r in theirs
            ),
        )
    if theirs and starters:
        console.say()
    if theirs and starters and not query:
        console.say(f"`cti list {STARTERS}` shows the {len(starters)} that come with CTI.", "dim")
    elif starters:
        console.say("Starters that come with CTI", "bold")
        console.table(
            ["Name", "Language", "Description"],
            ([names[r.id], r.revision.language or "no source", r.description] for r in starters),
        )


def show(codelet: options.Codelet, as_json: options.Json = False) -> None:
    """Show a codelet's manifest, and what has been tried on it."""
    with console.repository() as (owner, progress):
        from cti.codelet import folder
        from cti.repository import codelets, results, trials
        from cti.workflows import references, reports

        row = references.row_named(codelet, owner, progress)
        written = bytes(row.revision.manifest)
        if row.revision.has_source:
            written = folder.contents(codelets.load(row.revision))["codelet.toml"].read()
        manifest = decoding.text(written)
        found, is_confined = trials.of(row.revision), codelets.must_be_confined(row.revision)
    if as_json:
        more = {
            "confined": is_confined,
            "manifest": manifest,
            "trials": [reports.trial(trial) for trial in found],
        }
        console.print_json(reports.codelet(row) | more)
        return
    console.say(manifest.replace("\r\n", "\n"))
    if is_confined:
        console.say("It holds code from elsewhere, and runs confined.\n", "dim")
    baselines = {trial.device_id: trial for trial in found.filter(recipe=trials.BASELINE)}
    verdicts = sorted(trials.verdicts(found), key=lambda trial: -(trial.speedup or 0))
    for device_id, baseline in baselines.items():
        console.say(f"On {baseline.device}", "bold")
        views.trials([baseline, *(trial for trial in verdicts if trial.device_id == device_id)])
        console.say()
    if verdicts:
        console.say("A speedup comes from runs in pairs, and not from dividing these times.", "dim")
    for device in results.devices(row.revision):
        if device.id not in baselines:
            own = found.filter(device=device)
            console.say(f"On {device}: {own.count():,} results", "bold")
            views.trials(list(own.exclude(seconds=None).order_by("seconds")[:FASTEST_SHOWN]))
            console.say()
