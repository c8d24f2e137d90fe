"""The command that tells how good the hints are."""

import dataclasses
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cti import units
from cti.cli import console, options

if TYPE_CHECKING:
    from cti.mining.evaluation import Shares, Summary
    from cti.workflows.hints.evaluating import Evaluation

WORST_SHOWN = 5
TITLE_WIDTH = 70


def evaluate(
    ranker: options.Ranker = None, device: options.Devices = None, as_json: options.Json = False
) -> None:
    """Score the hints on each family of codelets, with that family's trials hidden."""
    with console.repository() as (owner, progress):
        from cti.workflows.hints import advising, evaluating

        found = evaluating.evaluate(
            owner, ranker or advising.DEFAULT_RANKER, device or (), progress
        )
    if as_json:
        report = dataclasses.asdict(found)
        console.print_json({**report.pop("overall"), **report})
    else:
        _show(found)


def _show(found: "Evaluation") -> None:
    console.say("Share of the best known speed, top 1 / top 3 (geometric means)", "bold")
    rows = [_row(*pair) for pair in (*found.families.items(), ("all", found.overall))]
    console.table(
        ["Family left out", ">Codelets", ">Hints", ">Fixed list", ">Random"],
        [*rows[:-1], [console.text(cell, "bold") for cell in rows[-1]]],
    )
    console.say()
    console.table(
        ["Hardest codelets", "Family", ">Best", ">Hints", "First hint"],
        (
            [s.codelet, s.family, units.ratio(s.best), _shares(s.hints), _first(s.tried)]
            for s in found.scores[:WORST_SHOWN]
        ),
    )
    console.say()
    console.say(f"Measured on: {'; '.join(sorted({s.device for s in found.scores}))}.", "dim")
    console.say(f"Not scored, with a best under 1.2×: {len(found.little_to_gain)}.", "dim")
    if found.left_out:
        why = "as they cannot run here and lack recorded trials"
        console.say(f"Left out, {why}: {len(found.left_out)}.", "dim")


def _row(name: str, summary: "Summary") -> list[object]:
    return [name, summary.count, *map(_shares, (summary.hints, summary.fixed_list, summary.random))]


def _shares(shares: "Shares") -> str:
    return f"{shares.top_1:.1%} / {shares.top_3:6.1%}"


def _first(titles: Sequence[str]) -> str:
    return textwrap.shorten("".join(titles[:1]), TITLE_WIDTH, placeholder=" …")
