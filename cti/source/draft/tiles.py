"""What a source says about a codelet's launch and sizes, once some macros are parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cti import cache
from cti.codelet import expressions
from cti.codelet.codelet import Codelet
from cti.codelet.expressions import ExpressionError, Value
from cti.codelet.launch import Launch
from cti.errors import InputError
from cti.source.draft import launch, sizing, source
from cti.source.draft.arguments import Arguments
from cti.source.draft.inference import Inference
from cti.source.draft.options import DraftOptions


@dataclass(frozen=True)
class Tiling:
    launch: Launch | None
    """In the parameters. With their first values it is the codelet's own."""
    conditions: Sequence[str]
    """Such as `n % TILE == 0`."""


def tiling(codelet: Codelet) -> Tiling | None:
    """None where a draft would not be this codelet, and so cannot speak for it."""
    manifest = codelet.manifest
    if manifest.wrapper or manifest.steps or len(codelet.units) > 1:
        return None
    try:
        found = _inferred(codelet)
        drafted = Arguments(found)
        formula = manifest.launch and _launch(found, manifest.launch)
        if manifest.launch and not (formula and codelet.launch(formula) == codelet.launch()):
            return None
        return Tiling(formula, drafted.conditions if _has_shapes(codelet, drafted.tables) else [])
    except (InputError, ExpressionError):
        return None


def _inferred(codelet: Codelet) -> Inference:
    manifest, first = codelet.manifest, codelet.parameters
    lists = manifest.tuning.parameters
    scalars = (a for a in manifest.arguments if not a.is_array and a.value != a.name)
    with cache.scratch() as folder:
        codelet.write_code(folder)
        options = DraftOptions(
            entry=manifest.entry,
            sizes=manifest.sizes,
            values={scalar.name: str(scalar.value) for scalar in scalars},
            parameters={name: (first[name], *values) for name, values in lists.items()},
            flags=codelet.flags,
            include_folders=[folder / path for path in manifest.includes],
        )
        found = Inference(source.load(folder / codelet.units[0], options), options)
    sizing.solve(found)
    if found.is_kernel:
        launch.solve(found)
    return found


def _launch(found: Inference, own: Launch) -> Launch | None:
    if None in found.total or found.unknown_group:
        return None
    total, local = (tuple(map(launch.written, one)) for one in (found.total, found.local))
    return own.model_copy(update={"global_": total, "local": local or own.local})


def _has_shapes(codelet: Codelet, tables: Sequence[dict[str, Any]]) -> bool:
    """Arrays that their author padded need no conditions. Odd sizes tell them apart."""
    odd = {name: 2 * size + 1 for name, size in codelet.manifest.sizes.items()}

    def count(shape: Sequence[Value]) -> Value:
        return math.prod(expressions.evaluate(n, {**codelet.parameters, **odd}) for n in shape)

    pairs = zip(codelet.manifest.arguments, tables, strict=False)
    return all(
        count(own.shape) == count(table.get("shape", ()))
        for own, table in pairs
        if own.shape and own.role != "scratch"
    )
