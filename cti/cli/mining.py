"""Commands that show which codelets are alike."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cti.cli import console, options, views
from cti.errors import InputError

if TYPE_CHECKING:
    from cti.mining.similarity import Neighbour
    from cti.workflows.hints.clustering import Grouping

TECHNIQUES_SHOWN = 5


def similar(
    codelet: options.Codelet,
    count: Annotated[int, Option(min=1, help="How many to show.")] = 10,
    nests: Annotated[bool, Option("--nests", help="Compare each hot loop nest.")] = False,
    as_json: options.Json = False,
) -> None:
    """List the codelets that are most like this one, and why."""
    with console.subject(codelet) as (subject, owner, progress):
        from cti.workflows.hints import mining
        from cti.workflows.profiles import profiling

        for problem in profiling.ensure_profiled(subject):
            progress.say(problem)
        mining.profile_the_rest(owner, progress)
        found = mining.similar(subject.row, owner, count)
        by_nest = mining.similar_nests(subject.row, owner, count) if nests else {}
    if as_json:
        listed = [{"nest": place, "similar": _plain(near)} for place, near in by_nest.items()]
        console.print_json({"similar": _plain(found)} | ({"nests": listed} if nests else {}))
        return
    for place, near in by_nest.items():
        console.say(f"The nest at {place}" if place else "The whole kernel", "bold")
        views.neighbours(near)
    if not by_nest:
        views.neighbours(found)


def clusters(
    features: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="By these alone. `cti query --columns` lists them."),
    ] = None,
    algorithm: Annotated[
        str, Option(help="ward, average, complete, single, kmeans or hdbscan.")
    ] = "ward",
    count: Annotated[
        int | None, Option(min=1, help="How many. By default, the count that separates best.")
    ] = None,
    nests: Annotated[bool, Option("--nests", help="Group their hot loop nests.")] = False,
    device: Annotated[
        str, Option(metavar="NAME", help="Take gains and chosen features from this device.")
    ] = "",
    dendrogram: Annotated[
        Path | None, Option(metavar="FILE.svg", help="Draw how they join.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Group the codelets by their features, and say what helped each group."""
    if dendrogram and dendrogram.suffix.lower() != ".svg":
        raise InputError(f"--dendrogram: {dendrogram} would hold SVG. End its name in .svg.")
    with console.repository() as (owner, progress):
        from cti.workflows.codelets import exporting
        from cti.workflows.hints import clustering, mining

        mining.profile_the_rest(owner, progress)
        progress.working("Clustering")
        choice = clustering.Choice(features or (), algorithm, count, device, nests)
        found = clustering.group(owner, choice)
        if dendrogram:
            from cti.web.plots.tree import Tree

            with exporting.replacing(dendrogram) as draft:
                draft.write_text(Tree(found.clustering.tree).file(), encoding="utf-8")
    if as_json:
        console.print_json(found.as_json())
    else:
        _show_clusters(found, nests)


def _show_clusters(found: "Grouping", nests: bool) -> None:
    if not found.groups:
        console.say("There are no codelets to cluster.")
    for one in found.groups:
        console.say(f"{one.label} ({len(one.codelets)})", "bold")
        for line in sorted(one.codelets) if nests else [", ".join(one.codelets)]:
            console.say(line, indent=2)
        if one.representative:
            console.say(f"Representative: {one.representative}", "dim", indent=2)
        helps = (f"{h.technique} in {h.codelets}" for h in one.techniques[:TECHNIQUES_SHOWN])
        helped = f"Best recipes of the {one.improved} with a gain: {', '.join(helps)}"
        console.say(helped if one.improved else "No confirmed gain yet", "dim", indent=2)
    if found.left_out:
        console.say(f"Left out, with none of these features: {len(found.left_out)}.")
    if (scores := found.clustering.scores).silhouette is not None:
        console.say(
            f"{found.algorithm}: silhouette {scores.silhouette:.2f} (1 is best), "
            f"Davies-Bouldin {scores.davies_bouldin:.2f} (0 is best), "
            f"Calinski-Harabasz {scores.calinski_harabasz:.1f} (higher is better)"
        )


def _plain(neighbours: Sequence["Neighbour"]) -> list[dict[str, object]]:
    return [dataclasses.asdict(one) for one in neighbours]
