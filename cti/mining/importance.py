"""How much each parameter matters."""

from collections.abc import Sequence

import numpy as np

from cti.tuning.results import Result


def shares(results: Sequence[Result]) -> dict[str, float]:
    """Of the variance of the times' logarithms, what each varied parameter explains by itself.

    This is omega squared, which takes off what chance gives a parameter with many values.
    """
    working = [result for result in results if result.seconds]
    logarithms = np.log([result.seconds or 1 for result in working])
    found = {}
    for name in working[0].parameters if working else ():
        _, kinds = np.unique([repr(r.parameters.get(name)) for r in working], return_inverse=True)
        if 1 < (count := kinds.max() + 1) < len(working):
            means = np.bincount(kinds, logarithms) / np.bincount(kinds)
            total, within = (np.var(v) * len(v) for v in (logarithms, logarithms - means[kinds]))
            noise = within / (len(working) - count)
            found[name] = max(0.0, (total - within - (count - 1) * noise) / (total + noise or 1))
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))
