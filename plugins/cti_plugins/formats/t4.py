"""T4, the tuners' common format for results."""

import json
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cti.plugin.api import Result, Results, Status
from cti_plugins.formats import fields

STATUSES = {
    "correct": Status.OK,
    "correctness": Status.WRONG_OUTPUT,
    "compile": Status.COMPILE_ERROR,
    "runtime": Status.CRASHED,
    "timeout": Status.TIMEOUT,
    "constraints": Status.INVALID,
}
INVALIDITIES = {status.value: word for word, status in STATUSES.items()}
TIMES = ("time", "totalduration", "runtime", "duration", "execution_time")


class T4Format:
    """T4 1.0.0, which Kernel Tuner, KTT and BAT share."""

    def read(self, document: Mapping[str, Any]) -> Results | None:
        entries = document.get("results")
        if not isinstance(entries, list) or not all("configuration" in e for e in entries[:1]):
            return None
        metadata = {key.lower(): value for key, value in document.get("metadata", {}).items()}
        size = metadata.get("problem_size")
        return Results(
            fields.each(entries, lambda entry: _result(entry, metadata.get("timeunit"))),
            str(metadata.get("device_name") or metadata.get("device") or ""),
            str(metadata.get("kernel_name") or ""),
            size if isinstance(size, list) and all(type(n) is int for n in size) else (),
        )

    def write(self, results: Results, path: Path) -> int:
        metadata = {
            "timeunit": "milliseconds",
            "device_name": fields.only_device(results),
            "kernel_name": results.kernel,
            **({"problem_size": results.problem_size} if results.problem_size else {}),
        }
        heading = json.dumps({"schema_version": "1.0.0", "metadata": metadata})[:-1]
        lines = ",\n".join(json.dumps(_entry(result)) for result in results.results)
        path.write_text(f'{heading}, "results": [\n{lines}\n]}}\n')
        return len(results.results)


def _result(entry: Mapping[str, Any], usual_unit: object) -> Result:
    parameters = {n: fields.value(v) for n, v in entry["configuration"].items()}
    measured = {str(one["name"]): one for one in entry.get("measurements", ())}
    name = next((name for name in measured if name.lower() in TIMES), "")
    time = measured.get(name, {})
    status = _status(entry.get("invalidity", "correct"))
    written = fields.time_or_word(time.get("value"))
    if isinstance(written, str):  # It tells more than the invalidity, which may say "correct".
        usual = Status.CRASHED if status is Status.OK else status
        return Result(parameters, fields.KERNEL_TUNER_FAILURES.get(written, usual), message=written)
    if status is not Status.OK or entry.get("correctness") == 0:
        return Result(parameters, Status.WRONG_OUTPUT if status is Status.OK else status)
    if not (unit := time.get("unit") or usual_unit):
        raise ValueError(
            'its times have no unit. Add "metadata": {"timeunit": "ms"}, if that is it.'
        )
    scale = fields.unit_seconds(unit)
    runtimes = entry.get("times", {}).get("runtimes")
    samples = fields.samples(runtimes, fields.unit_seconds(usual_unit or unit))
    if written is None and not samples:
        raise ValueError('a correct result has neither a measurement "time" nor runtimes.')
    written = statistics.fmean(written) if isinstance(written, list) else written
    seconds = statistics.fmean(samples) if written is None else fields.seconds(written, scale)
    metrics = fields.metrics(((key, one.get("value")) for key, one in measured.items()), [name])
    return Result(parameters, status, seconds, metrics, samples)


def _status(invalidity: str) -> Status:
    return fields.KERNEL_TUNER_FAILURES.get(invalidity) or fields.status(invalidity, STATUSES)


def _entry(result: Result) -> dict[str, Any]:
    time = [] if result.seconds is None else [("time", 1e3 * result.seconds, "ms")]
    measured = [*time, *((name, value, "") for name, value in result.metrics.items())]
    return {
        "configuration": result.parameters,
        "objectives": ["time"],
        "times": {"runtimes": [1e3 * sample for sample in result.samples]},
        "invalidity": INVALIDITIES[result.status],
        "correctness": int(result.seconds is not None),
        "measurements": [{"name": n, "value": value, "unit": unit} for n, value, unit in measured],
    }
