"""The values that result files have in common, checked."""

import array
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cti.codelet.expressions import Value
from cti.numerals import Notation, NotationError
from cti.plugin.api import Result, Results, Status

SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1.0),
    **dict.fromkeys(("ms", "msec", "millisecond", "milisecond"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microsecond"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanosecond"), 1e-9),
}
NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d\d?)?")
KERNEL_TUNER_FAILURES = {
    "InvalidConfig": Status.INVALID,
    "CompilationFailedConfig": Status.COMPILE_ERROR,
    "RuntimeFailedConfig": Status.CRASHED,
    "ErrorConfig": Status.CRASHED,
}


def each(
    entries: Iterable[Any], read: Callable[[Any], Result], lines: Sequence[int] = ()
) -> list[Result]:
    """An error names its entry or line. A time of 0, or one not finite, measured nothing."""
    found: list[Result] = []

    def place() -> str:
        return f"line {lines[len(found)]}" if lines else f"result {len(found) + 1}"

    try:
        for result in map(read, entries):
            if result.seconds is not None and not 0 < result.seconds < math.inf:
                message = f"Its time is {result.seconds}."
                found.append(Result(result.parameters, Status.CRASHED, message=message))
            else:
                found.append(result)
    except KeyError as error:
        raise ValueError(f"{place()}: the key {error} is missing. Add it.") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{place()}: {error}") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"{place()}: a value has a wrong type ({error}).") from None
    return found


def status(written: object, known: Mapping[str, Status]) -> Status:
    for word, meaning in known.items():
        if word.lower() == str(written).strip().lower():
            return meaning
    raise ValueError(f"the status {written!r:.40} is not known. Use one of {', '.join(known)}.")


def unquoted(written: Any) -> Any:
    """Some tools write every number as a string."""
    is_number = isinstance(written, str) and NUMBER.fullmatch(written.strip())
    return json.loads(written) if is_number else written


def time_or_word(written: Any, notation: Notation | None = None) -> Any:
    """A time may stand in quotes, and a word in its place tells of a failure."""
    if not isinstance(written, str):
        return written
    try:
        plain = (notation or Notation.of([written])).plain(written)
    except NotationError as error:
        raise ValueError(f'the time "{written}" {error}') from None
    if plain is None and written.strip()[:1].isdigit():
        raise ValueError(f"the time {written!r:.40} is no number. Write it without a unit.")
    return written if plain is None else float(plain)


def unit_seconds(unit: object) -> float:
    name = str(unit).strip().lower()
    if found := SECONDS.get(name) or SECONDS.get(name.removesuffix("s")):
        return found
    raise ValueError(f'the unit of time "{unit}" is not known. Use s, ms, us or ns.')


def seconds(written: Any, unit: float) -> float:
    """Rounded, so that it comes back the same from a file with another unit."""
    if isinstance(written, bool) or not isinstance(written, int | float) or written < 0:
        raise ValueError(f"the time {written!r:.40} is no number of 0 or more.")
    return float(f"{written * unit:.12g}")


def samples(written: object, unit: float) -> Sequence[float]:
    if not isinstance(written, array.array):
        return ()
    scaled = np.frombuffer(written)  # In place, since they are most of the memory.
    scaled *= unit
    return written if math.isfinite(sum(written)) else ()


def value(written: Any) -> Value:
    if type(written) is int:
        return written
    written = unquoted(written)
    if isinstance(written, list):
        return str(written)
    is_finite = not isinstance(written, float) or math.isfinite(written)
    if not (isinstance(written, Value) and is_finite and str(written).isprintable()):
        raise ValueError(f"the value {written!r:.40} is no finite number, line of text or boolean.")
    return written


def metrics(pairs: Iterable[tuple[str, Any]], but: Collection[str] = ()) -> Mapping[str, float]:
    numbers = (
        (name, unquoted(written))
        for name, written in pairs
        if name not in but and name.isprintable()
    )
    return {name: n for name, n in numbers if type(n) in (int, float) and math.isfinite(n)}


def only_device(results: Results) -> str:
    devices = sorted({result.device for result in results.results})
    if len(devices) > 1:
        raise ValueError(
            f"this format holds one device's results. Choose with --device: {', '.join(devices)}."
        )
    return devices[0] if devices else results.device
