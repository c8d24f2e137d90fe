"""Kernel Tuner's cache files."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cti.plugin.api import Result, Results, Status
from cti_plugins.formats import fields
from cti_plugins.formats.fields import KERNEL_TUNER_FAILURES

MILLISECOND = 1e-3
OVERHEADS = tuple(
    f"{part}_time" for part in ("compile", "verification", "benchmark", "strategy", "framework")
)
NAMES = {Status.INVALID: "InvalidConfig", Status.COMPILE_ERROR: "CompilationFailedConfig"}


class CacheFormat:
    """Kernel Tuner's cache, which it can replay or go on from. An interrupted one is read too."""

    def read(self, document: Mapping[str, Any]) -> Results | None:
        if not {"tune_params_keys", "cache"} <= document.keys():
            return None
        names, lists = document["tune_params_keys"], document.get("tune_params", {})
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise ValueError("tune_params_keys: give a list of the parameters' names.")
        known = {"time", *OVERHEADS, *names}
        size = document.get("problem_size")
        return Results(
            fields.each(document["cache"].values(), lambda entry: _result(entry, names, known)),
            str(document.get("device_name") or ""),
            str(document.get("kernel_name") or ""),
            [n for n in (size if isinstance(size, list) else [size]) if isinstance(n, int)],
            {name: [*map(fields.value, lists.get(name, ()))] for name in names},
        )

    def write(self, results: Results, path: Path) -> int:
        """Of several trials of one configuration, the last."""
        values = results.all_values()
        heading = {
            "device_name": fields.only_device(results),
            "kernel_name": results.kernel,
            **({"problem_size": results.problem_size} if results.problem_size else {}),
            "tune_params_keys": list(values),
            "tune_params": values,
            "objective": "time",
        }
        latest = {
            ",".join(str(r.parameters.get(n, "")) for n in values): r for r in results.results
        }
        lines = (f"\n{json.dumps(key)}: {json.dumps(_entry(r))}" for key, r in latest.items())
        # Kernel Tuner knows a closed file by these last three characters.
        path.write_text(f'{json.dumps(heading)[:-1]},\n"cache": {{{",".join(lines)}}}\n}}')
        return len(latest)


def _result(entry: Mapping[str, Any], names: Sequence[str], known: set[str]) -> Result:
    parameters = {name: fields.value(entry[name]) for name in names}
    words = (word for word in entry.values() if type(word) is str)
    failure = next(filter(KERNEL_TUNER_FAILURES.get, words), None) or entry.get("__error__")
    time = None if failure else fields.time_or_word(entry["time"])
    if failure or isinstance(time, str) or (isinstance(time, float) and not math.isfinite(time)):
        status = KERNEL_TUNER_FAILURES.get(str(failure), Status.CRASHED)
        own = Status(entry["cti_status"]) if "cti_status" in entry else status
        return Result(parameters, own, message=str(failure or time))
    return Result(
        parameters,
        Status.OK,
        fields.seconds(time, MILLISECOND),
        fields.metrics(entry.items(), but=known),
        fields.samples(entry.get("times"), MILLISECOND),
    )


def _entry(result: Result) -> dict[str, Any]:
    common = {**result.metrics, **result.parameters, **dict.fromkeys(OVERHEADS, 0)}
    if result.seconds is None:
        failure = NAMES.get(Status(result.status), "RuntimeFailedConfig")
        return common | {"time": failure, "__error__": failure, "cti_status": result.status}
    times = [sample / MILLISECOND for sample in result.samples]
    return common | {"time": result.seconds / MILLISECOND, "times": times}
