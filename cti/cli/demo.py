"""The main job from start to end, on a kernel that is not among the starters."""

import typer

from cti.cli import console, hint_views, options, views

TRIES = 3


def demo(as_json: options.Json = False) -> None:
    """Take a slow kernel to a confirmed gain, step by step."""

    def step(command: str) -> None:
        (console.err if as_json else console.out).print(f"\n$ cti {command}", style="bold cyan")

    with console.repository() as (owner, progress):
        from cti.workflows import (
            exporting,
            hinting,
            importing,
            mining,
            profiling,
            reports,
            starters,
        )
        from cti.workflows.subject import Subject

        with importing.read(starters.demo(), progress=progress) as found:
            subject = Subject.stored(importing.store(found, owner)[0].row)
        profile = profiling.profile(subject, progress=progress)
    name = subject.name
    if not as_json:
        step(f"import {starters.demo()}")
        console.say(subject.codelet.files[subject.codelet.manifest.sources[0]].text().strip())
        step(f"profile {name}")
        views.rates(name, profile)
        step(f"similar {name}")
        views.neighbours(mining.similar(subject.row, owner, 4))

    step(f"hints {name} --try {TRIES}")
    with console.working() as progress:
        hints = hinting.hints(subject, owner, TRIES, hinting.DEFAULTS, progress)
    best = exporting.best(subject)
    diff = exporting.patch(subject.codelet, best.codelet).decode(errors="replace")
    if as_json:
        console.print_json({"name": name, **reports.hints(hints), "patch": diff})
    else:
        hint_views.hints(name, hints, untried=0)
        step(f"patch {name}")
        console.say(diff)
        console.say(best.trial.summary if best.trial else "No gain was confirmed.", "bold")
        console.say("Next: `cti import YOUR_KERNEL.c`, or `cti serve` for the browser.", "dim")
    raise typer.Exit(0 if best.trial else 1)
