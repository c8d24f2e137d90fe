"""What a program prints besides its results: its measurements, and the parameters it was given."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cti import decoding
from cti.errors import InputError
from cti.program.running import Run
from cti.tuning import definitions

GROUPED = r"(?<!,)[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!,?\d|\.\d)"
"""As in 1,250.5, unless it is part of a longer list."""
NUMBER = rf"(?<![\w.])([-+]?(?:{GROUPED}|\d+(?:\.\d*)?|\.\d+)(?:[eEdD][-+]?\d+)?)"
MAX_BYTES = 32 << 20
UNTELLING = {"omp", "num", "max", "min", "per", "use"}
"""Parts of a parameter's name that do not say which it is."""
RESULT = re.compile("err|sum|result|fail|mismatch|wrong")
SECONDS = {
    unit: seconds
    for seconds, units in [
        (1e-9, "ns nsec"),
        (1e-6, "us µs μs usec"),
        (1e-3, "ms msec"),
        (1.0, "s sec secs seconds"),
    ]
    for unit in units.split()
}
UNIT = re.compile(rf"[ \t]*({'|'.join(SECONDS)})(?![\w/])")
SWITCHES = ("0", "1", "true", "false")


@dataclass(frozen=True)
class Metric:
    """A number in the output: the last that the first of its patterns to match finds."""

    name: str
    patterns: Sequence[re.Pattern[str]]

    @classmethod
    def labelled(cls, name: str, label: str) -> Self:
        words = r"(?<![A-Za-z_])" + r"\s+".join(map(re.escape, label.split())) + r"(?![A-Za-z_])"
        # In "3.2 ms 41.5 GFLOP/s 9 GB/s", a unit belongs to the number before it.
        among_units = rf"{NUMBER}[ \t]*{words}(?=[ \t]+[\d.][^\n]*[^\d\s.][ \t\r.]*(?:\n|\Z))"
        is_unit = "/" in label or label in SECONDS or label.lower().endswith("flops")
        forms = [among_units] if is_unit else []
        forms += (
            rf"{words}[ \t]*+(?:[(\[][^\d\n]{{0,80}}?[)\]])?[ \t]*+(?:[:=]\s*+)?{NUMBER}",
            rf"{NUMBER}[ \t]*{words}",
            rf"{words}[^\d\n,;]{{0,40}}?(?::\s*)?{NUMBER}",
        )
        return cls(name, [re.compile(form, re.I) for form in forms])

    @classmethod
    def typed(cls, text: str) -> Self:
        """NAME=PATTERN, or a pattern alone. One without a group is the number's label."""
        named = re.fullmatch(r"([A-Za-z_]\w*)=(.+)", text, re.S)
        name, pattern = named.groups() if named else ("", text)
        if not pattern.strip(" :="):
            raise InputError(f'--metric: "{text}" is empty. Name the words beside the number.')
        if not re.search(r"(?<!\\)\(.*[\\\[.]", pattern):
            return cls.labelled(name or pattern.strip(" :="), pattern.strip(" :="))
        forms = [compiled("--metric", pattern)]
        if named and not pattern[0].isalpha():  # As in `time=(\S+)`, where the name is printed.
            forms.insert(0, compiled("--metric", rf"\b{text}"))
        if not forms[0].groups:
            raise InputError(f'--metric: "{pattern}" has no group. Put ( ) around the number.')
        return cls(name or "metric", forms)

    def matches(self, text: str) -> list[re.Match[str]]:
        found = ([m for m in p.finditer(text) if _number(m[1]) is not None] for p in self.patterns)
        return next(filter(None, found), [])


@dataclass
class Reader:
    """Takes the measurements out of a run, and leaves what must be the same in every run."""

    metrics: Sequence[Metric] = ()
    ignored: Sequence[re.Pattern[str]] = ()
    lines: dict[str, str] = field(default_factory=dict)
    """Where each metric stood in the first run."""
    _units: dict[str, str | None] = field(default_factory=dict)
    """The unit of time that each had there. A program may choose it by the number's size."""
    _own: Mapping[str, str] = field(default_factory=dict)
    _first: dict[str, list[str]] = field(default_factory=dict)

    def read(self, run: Run) -> dict[str, float]:
        streams = [_text(path, tail=True) or "" for path in (run.output, run.errors)]
        found = {}
        for metric in self.metrics:
            if matches := next(filter(None, map(metric.matches, streams)), None):
                last = matches[-1]
                unit = after[1] if (after := UNIT.match(last.string, last.end(1))) else None
                first = self._units.setdefault(metric.name, unit)
                scale = SECONDS[unit] / SECONDS[first] if unit and first else 1
                found[metric.name] = (_number(last[1]) or 0.0) * scale
                start = last.string.rfind("\n", 0, last.start()) + 1
                line = (
                    last.string[start : last.end()] + last.string[last.end() :].partition("\n")[0]
                )
                shown = decoding.text(definitions.encoded(line))
                self.lines.setdefault(metric.name, " ".join(shown.split())[:100])
        return found

    def scrub(self, run: Run, values: Mapping[str, str], *, is_reference: bool) -> None:
        """`values` are the parameters of that run, as far as they are known."""
        if is_reference:
            self._own = values
        for name, path in _outputs(run):
            if (text := _text(path)) is None:
                continue
            lines = [
                line
                for line in self._masked(text).splitlines(keepends=True)
                if not any(pattern.search(line) for pattern in self.ignored)
            ]
            if is_reference:
                self._first.setdefault(name, lines)
            elif len(known := self._first.get(name, ())) == len(lines):
                pairs = zip(lines, known, strict=True)
                lines = [_without_echoes(*pair, values, self._own) for pair in pairs]
            if (left := "".join(lines)) != text:
                path.write_bytes(definitions.encoded(left))

    def _masked(self, text: str) -> str:
        for metric in self.metrics:
            text = definitions.edited(text, map(_mask, metric.matches(text)))
        return text


def _mask(number: re.Match[str]) -> definitions.Edit:
    unit = UNIT.match(number.string, number.end(1))
    return definitions.Edit(number.start(1), unit.end() if unit else number.end(1), "#")


def compiled(option: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.M)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f'{option}: "{pattern}" is no regular expression: {error}.') from None


def _without_echoes(
    line: str, known: str, values: Mapping[str, str], before: Mapping[str, str]
) -> str:
    """Where the line only repeats a parameter's value, it gets what the reference has there.

    The value stands beside its name, or where the reference has the program's own value. That is
    no sign for 0 and 1: "passed: 0" must not count as an echo of MODE=0.
    """
    if line == known or not (own := {n: v for n, v in values.items() if v and v in line}):
        return line
    texts = [rf"\b{re.escape(v)}\b" for v in (*own.values(), *before.values()) if _is_text(v)]
    token = re.compile("|".join([*texts, r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|[^\W\d]+|\S"]))
    got, wanted = list(token.finditer(line)), token.findall(known)
    if len(got) != len(wanted):
        return line
    words = [found[0] for found in got]

    def is_echo(at: int, name: str) -> bool:
        labels = _labels(words, at)
        if any(RESULT.search(label) and label not in name.lower() for label in labels):
            return False
        parts = {part.rstrip("s") for part in re.findall("[a-z]{3,}", name.lower())} - UNTELLING
        is_named = name.lower() in labels or any(p in label for p in parts for label in labels)
        return is_named or (wanted[at] == before.get(name) and words[at] not in SWITCHES)

    edits = (
        definitions.Edit(*found.span(), wanted[at])
        for at, found in enumerate(got)
        if found[0] != wanted[at] and any(found[0] == v and is_echo(at, n) for n, v in own.items())
    )
    return definitions.edited(line, edits)


def _labels(words: Sequence[str], at: int) -> list[str]:
    """The words that belong to a value, as in "tile size: 16", "block 16x16" and "4 threads"."""
    start = at
    while start > 1 and words[start - 1] in ("x", "×", "*") and words[start - 2].isdigit():
        start -= 2
    found: list[str] = []
    for word in (words[before] for before in reversed(range(start))):
        if word[-1].isdigit() or word in ",;" or len(found) == 2:
            break
        if word[0].isalpha():
            found.append(word)
    follows = list(words[at + 1 : at + 3])
    is_next_label = follows[1:] and (follows[1] in ":=" or follows[1][-1].isdigit())
    return [word.lower() for word in (*found, *follows[: 0 if is_next_label else 1])]


def _is_text(value: str) -> bool:
    return bool(value) and _number(value) is None


def _outputs(run: Run) -> Iterator[tuple[str, Path]]:
    files = [run.output, run.errors, *filter(Path.is_file, run.written.rglob("*"))]
    return ((str(path.relative_to(run.folder)), path) for path in files)


def _text(path: Path, *, tail: bool = False) -> str | None:
    """None for a binary or a large file, unless its end will do."""
    skipped = max(path.stat().st_size - MAX_BYTES, 0)
    if skipped and not tail:
        return None
    with path.open("rb") as stream:
        stream.seek(skipped)
        content = stream.read()
    return definitions.decoded(content) if tail or b"\0" not in content else None


def _number(written: str | None) -> float | None:
    found = re.match(NUMBER, (written or "").strip())
    value = float(found[1].lower().replace("d", "e").replace(",", "")) if found else None
    return value if value is None or abs(value) < 1e300 else None
