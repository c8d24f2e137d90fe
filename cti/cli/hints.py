"""`cti hints`."""

import dataclasses
import functools
import shlex
from typing import Annotated

from typer import Option

from cti.cli import console, hint_views, options
from cti.workflows.exchange import remotes


def hints(
    codelet: options.Codelet,
    tries: Annotated[
        int, Option("--try", min=0, metavar="N", help="Build, check and time the best N.")
    ] = 0,
    exact: options.Exact = False,
    threads: options.Threads = False,
    everything: Annotated[bool, Option("--all", help="Show the less promising ones too.")] = False,
    explain: Annotated[
        bool, Option("--explain", help="Say which rewrites are not possible, and why.")
    ] = False,
    remote: Annotated[
        str | None, Option(metavar="[NAME]", help="Draw on a server's codelets too.")
    ] = None,
    ranker: options.Ranker = None,
    device: options.Device = None,
    timeout: options.Timeout = None,
    cache: options.Cache = "warm",
    as_json: options.Json = False,
) -> None:
    """Suggest what worked for similar codelets, and try it."""
    settings = options.settings(timeout, cache)
    server = None if remote is None else remotes.named(remote)
    with console.subject(codelet) as (subject, owner, progress):
        from cti.workflows import reports
        from cti.workflows.hints import advising, hinting

        chosen = advising.Options(
            device, exact, ranker or advising.DEFAULT_RANKER, settings, threads
        )
        if server:
            from cti.workflows.exchange import memory

            drawing = functools.partial(memory.extended, remote=server, viewer=owner)
            chosen = dataclasses.replace(chosen, memory=drawing)
        found = hinting.hints(subject, owner, tries, chosen, progress)
        objections = hinting.objections(subject) if explain else []
    if as_json:
        console.print_json(reports.hints(found) | ({"objections": objections} if explain else {}))
        return
    hint_views.hints(subject.name, found, untried=2 if tries else 5, everything=everything)
    if explain:
        console.say("Not possible:" if objections else "No rewrite was refused.", "bold")
        for objection in objections:
            console.say(objection, indent=3)
    name = shlex.quote(subject.name) + " --exact" * exact + " --threads" * threads
    if any(hint.trial and hint.trial.is_gain for hint in found.hints):
        console.say(f"Next: cti patch {name}", "dim")
    elif any(hint.trial is None for hint in found.hints):
        there = f" --remote {server.name}" if server else ""
        console.say(f"Next: cti hints {name}{there} --try 3", "dim")


def with_remote_named(words: list[str]) -> list[str]:
    """`cti hints --remote` may leave the name out, which no option of Typer's can."""
    if words[0] != "hints" or "--remote" not in words:
        return words
    place = words.index("--remote")
    following = next(iter(words[place + 1 :]), "-")
    is_the_codelet = place == 1 and following not in remotes.known()
    is_bare = following.startswith("-") or is_the_codelet
    return [*words[:place], "--remote=", *words[place + 1 :]] if is_bare else words
