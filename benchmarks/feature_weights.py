"""Whether the measured features would improve the hints: `cti evaluate`, with each group weighed.

It takes the repository in CTI_HOME, after `cti profile --all --device cpu`. Its argument is the
key of a device with recorded trials, such as "native:AMD EPYC (family 26, model 2)".
"""

import dataclasses
import sys

from cti.mining import evaluation
from cti.mining.history import History
from cti.mining.similarity import Member, Population
from cti.plugin import discovery
from cti.workflows.opening import open_repository
from cti.workflows.progress import SILENT

GROUPS = {
    "none": (),
    "machine code": ("vector_ratio", "load_mix", "float_mix", "chain_cycles", "scattered_share"),
    "differential": ("without_memory_share", "without_arithmetic_share", "without_chain_share"),
    "roofline": ("roof_share", "peak_share", "bandwidth_share"),
}


def main() -> None:
    owner = open_repository()
    from cti.workflows.hints import advising, evaluating, mining

    found = evaluating.gather(owner, sys.argv[1:], SILENT)
    known, ranker = mining.whole_history(owner), discovery.rankers.named(advising.DEFAULT_RANKER)
    members = known.population.members
    for group, names in GROUPS.items():
        catalogue = [
            dataclasses.replace(feature, weight=1.0) if feature.name in names else feature
            for feature in known.population.catalogue
        ]
        weighed = {name: Member.of(m.features, m.nests, catalogue) for name, m in members.items()}
        history = History(Population(weighed, catalogue), known.outcomes)
        scores = list(evaluation.scores(found.cases, found.families, history, ranker))
        hints = evaluation.summary(scores).hints
        have = sum(any(name in one.features for name in names) for one in members.values())
        print(
            f"{group}: first hint {hints.top_1:.1%}, best of three {hints.top_3:.1%}; "
            f"{len(scores)} scored, {have} codelets have these features",
            flush=True,
        )


if __name__ == "__main__":
    main()
