"""The main job from start to end, on a small program whose kernel is not among the starters."""

import typer

from cti.cli import console, options, program_views

BUILD, RUN = "make", "./waves"


def demo(as_json: options.Json = False) -> None:
    """Take a slow program to a checked, measured patch."""
    with console.repository() as (owner, progress):
        from cti.program.commands import Commands
        from cti.workflows.codelets import starters
        from cti.workflows.programs import optimizing, reports

        command = f"$ cd {starters.demo()}\n$ cti optimize --build {BUILD} -- {RUN}"
        (console.err if as_json else console.out).print(command, style="bold cyan")
        commands = Commands(starters.demo(), BUILD, (RUN,))
        outcome = optimizing.optimize(commands, optimizing.Options(), owner, progress)
    if as_json:
        console.print_json(reports.optimization(outcome))
    else:
        program_views.optimization(outcome, None)
        console.say("Next: the same command in your program's folder, or `cti serve`.", "dim")
    raise typer.Exit(0 if outcome.patch else 1)
