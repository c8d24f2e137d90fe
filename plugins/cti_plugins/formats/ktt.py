"""KTT's JSON results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cti.plugin.api import Result, Results, Status
from cti_plugins.formats import fields

STATUSES = {
    "Ok": Status.OK,
    "ComputationFailed": Status.CRASHED,
    "ValidationFailed": Status.WRONG_OUTPUT,
    "CompilationFailed": Status.COMPILE_ERROR,
    "DeviceLimitsExceeded": Status.INVALID,
}


class KttFormat:
    """KTT's JSON results, which are only read."""

    def read(self, document: Mapping[str, Any]) -> Results | None:
        if not {"Metadata", "Results"} <= document.keys():
            return None
        metadata, entries = document["Metadata"], document["Results"]
        unit = fields.unit_seconds(metadata["TimeUnit"])
        kernel = str(entries[0].get("KernelName", "")) if entries else ""
        found = fields.each(entries, lambda entry: _result(entry, unit))
        return Results(found, str(metadata.get("Device", "")), kernel)

    def write(self, results: Results, path: Path) -> int:
        raise ValueError("CTI only reads KTT's own format. Use --format t4, which KTT reads too.")


def _result(entry: Mapping[str, Any], unit: float) -> Result:
    parameters = {pair["Name"]: fields.value(pair["Value"]) for pair in entry["Configuration"]}
    if not all(isinstance(name, str) for name in parameters):
        raise ValueError("a parameter has no name. Give it one.")
    if (status := fields.status(entry["Status"], STATUSES)) is not Status.OK:
        return Result(parameters, status, message=str(entry["Status"]))
    first: Mapping[str, Any] = next(iter(entry.get("ComputationResults", ())), {})
    counters = first.get("ProfilingData", {}).get("Counters", ())
    metrics = [
        ("registers", first.get("CompilationData", {}).get("RegistersCount")),
        *((counter["Name"], counter["Value"]) for counter in counters),
    ]
    seconds = fields.seconds(fields.time_or_word(entry["TotalDuration"]), unit)
    return Result(parameters, status, seconds, fields.metrics(metrics))
