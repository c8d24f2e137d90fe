"""The Matrix Market format.

SciPy's reader is faster, but it takes 1.5D+03 for 1.5, and names no line when a file is cut off.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cti import numerals, spreadsheets
from cti.errors import InputError, did_you_mean
from cti.numerals import COMMA, POINT
from cti.sparse import csr

WORDS = (
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern", "complex"),
    ("general", "symmetric", "skew-symmetric", "hermitian"),
)
BLOCK_CHARACTERS, LONGEST_LINE = 4 << 20, 1 << 20
BANNER = re.compile(r'[\s"]*%+\s*matrixmarket\b(.*)', re.IGNORECASE)
COMMENT = re.compile(r"[%#].*")
BETWEEN_WORDS = re.compile(r'[\s,;"]+')
BARE_DECIMALS = re.compile(r"(^|[\s;]),[0-9]+([eEdD][+-]?[0-9]+)?$")
"""Such as ,5 at a line's end, whose comma could also be a separator."""


@dataclass(frozen=True)
class Header:
    is_dense: bool
    field: str
    symmetry: str
    rows: int
    columns: int
    count: int
    """Of the lines with entries."""

    @property
    def is_pattern(self) -> bool:
        return self.field == "pattern"

    @property
    def parts(self) -> list[str]:
        """Of an entry."""
        places = [] if self.is_dense else ["row", "column"]
        return places if self.is_pattern else [*places, "value"]

    @property
    def record(self) -> np.dtype[Any]:
        """Indices are floats too, since MATLAB and NumPy write 1e+05."""
        return np.dtype([(part, "f8") for part in self.parts])


class _LineError(Exception):
    """Takes the line's number, and a sentence."""


class _OutsideError(ValueError):
    """An entry's row or column is none of the matrix's."""


class _Marks:
    """A file's decimal marks. Beside those of the other kind, 1,234 and 1.234 are thousands."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.first: dict[str, tuple[int, str]] = {}
        """The first line with each, and its number."""
        self.is_comma_sure = False

    def see(self, block: str, done: int) -> None:
        marks = [mark for mark in numerals.MARKS if mark in block]
        if COMMA not in marks and all(mark in self.first for mark in marks):
            return
        for number, line in enumerate(COMMENT.sub("", block).split("\n"), done + 1):
            if POINT in line:
                self.first.setdefault(POINT, (number, line))
                if COMMA not in marks:
                    return
            if COMMA in line and not self.is_comma_sure:
                words = _spaced_words(line, self.header)
                if words and COMMA in words[-1]:
                    self.first.setdefault(COMMA, (number, line))
                    self.is_comma_sure = ";" in line or len(numerals.marks_of(words[-1])) == 1

    def require_clear(self) -> None:
        if COMMA not in self.first or (self.is_comma_sure and POINT not in self.first):
            return
        number, line = self.first[COMMA]
        doubt = "its comma could mark decimals or thousands"
        if POINT in self.first:
            doubt = f"it has a comma in a number, and line {self.first[POINT][0]} has a point"
        raise _LineError(
            number,
            f'"{line.strip()[:60]}" is ambiguous: {doubt}. '
            "Write numbers with a point, and without thousands separators.",
        )


def read(text: IO[str], label: str) -> Any:
    try:
        header, line = _header(text, label)
        blocks = [np.zeros(0, header.record), *_entries(text, header, line)]
    except _LineError as error:
        raise InputError("{}, line {}: {}".format(label, *error.args)) from None
    return _assembled(np.concatenate(blocks), header)


def _header(text: IO[str], label: str) -> tuple[Header, int]:
    """With the number of its last line."""
    lines = _filled_lines(text)
    number, words = _banner(lines)
    for word, known in zip(words, WORDS, strict=False):
        if word not in known:
            advice = did_you_mean(word, known) or f" Use {' or '.join(known)}."
            raise _LineError(number, f'"{word[:40]}" does not belong here.{advice}')
    _, layout, field, symmetry = words[:4]
    if field == "complex":
        raise _LineError(number, "its values are complex, and CTI's kernels are real.")
    if (is_dense := layout == "array") and field == "pattern":
        raise _LineError(number, 'an array has values. Write "real" in place of "pattern".')

    number, line = next(one for one in lines if not one[1] or _words(one[1]))
    sizes = _words(line)
    if len(sizes) != (2 if is_dense else 3) or not all(
        re.fullmatch(r"\+?[0-9]{1,30}", n) for n in sizes
    ):
        wanted = "rows and columns" if is_dense else "rows, columns and entries"
        found = f'"{line[:60]}" is not' if line else "the file ends before"
        raise _LineError(number, f"{found} the numbers of {wanted}.")
    rows, columns = int(sizes[0]), int(sizes[1])
    count = rows * columns if is_dense else int(sizes[2])
    if symmetry != "general" and rows != columns:
        raise _LineError(
            number, f'a {symmetry} matrix is square. Correct its size, or say "general".'
        )
    if is_dense and symmetry != "general":
        count = rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    csr.require_within_limit(f"{label}, line {number}: the matrix", rows, columns, count)
    return Header(is_dense, field, symmetry, rows, columns, count), number


def _banner(lines: Iterator[tuple[int, str]]) -> tuple[int, list[str]]:
    """Its line, which may stand below a title, and its words."""
    for number, line in itertools.islice(lines, spreadsheets.MAX_TITLE_LINES):
        if (found := BANNER.match(line)) and len(words := _words(found[1].lower())) >= len(WORDS):
            return number, words
    raise _LineError(
        1,
        'A Matrix Market file starts like "%%MatrixMarket matrix coordinate real general". '
        "The other kind that CTI reads is SciPy's sparse .npz.",
    )


def _filled_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    """The end of the file comes as an empty one."""
    for number in itertools.count(1):
        try:
            line = text.readline(LONGEST_LINE)
        except EOFError:
            line = ""
        if len(line) == LONGEST_LINE and number > 1:
            raise _LineError(number, f"it has over {LONGEST_LINE:,} characters. Break it up.")
        if line.strip() or not line:
            yield number, line.strip()


def _entries(text: IO[str], header: Header, done: int) -> Iterator[NDArray[Any]]:
    """A block at a time. Only a block that is in doubt is read line by line."""
    left, marks = header.count, _Marks(header)
    while block := _block(text, done):
        lines = block.removesuffix("\n").split("\n")
        try:
            entries = _parsed(block.translate(numerals.LETTERS).split("\n"), header)
            if len(entries) > left:
                raise ValueError
        except ValueError:
            entries = _parsed_with_care(lines, header, done, left)
        marks.see(block, done)
        left, done = left - len(entries), done + len(lines)
        yield entries
    marks.require_clear()
    if left:
        raise _LineError(
            done,
            f"the file ends after {header.count - left:,} of its {header.count:,} entries. "
            "It is cut off: copy it again.",
        )


def _block(text: IO[str], done: int) -> str:
    pieces: list[str] = []
    try:  # In small pieces, so that a cut in compressed data loses few lines.
        while len(pieces) < BLOCK_CHARACTERS >> 12 and (piece := text.read(1 << 12)):
            pieces.append(piece)
        pieces.append(text.readline(LONGEST_LINE))
    except EOFError:
        problem = "the compressed data end soon after this. The file is cut off: copy it again."
        raise _LineError(done + sum(piece.count("\n") for piece in pieces), problem) from None
    block = "".join(pieces)
    if len(pieces[-1]) == LONGEST_LINE:
        problem = f"it has over {LONGEST_LINE:,} characters. Give each entry a line."
        raise _LineError(done + block.count("\n") + 1, problem)
    return block


def _words(line: str) -> list[str]:
    return BETWEEN_WORDS.sub(" ", COMMENT.sub("", line)).split()


def _spaced_words(line: str, header: Header) -> list[str]:
    """Where blanks or semicolons part all of an entry's numbers, a comma is a decimal one."""
    words = [word.strip('",') for word in COMMENT.sub("", line).replace(";", " ").split()]
    return words if len(words) == len(header.parts) and header.field in ("real", "double") else []


def _mended(line: str, header: Header) -> str:
    bare = COMMENT.sub("", line).replace('"', "").rstrip(" \t;")
    if bare.count(COMMA) == 1 and BARE_DECIMALS.search(bare):
        return line  # To be refused.
    if words := _spaced_words(line, header):
        words[-1] = words[-1].replace(COMMA, POINT)
    return numerals.without_fortran(" ".join(words or _words(line)))


def _parsed(lines: Sequence[str], header: Header) -> NDArray[Any]:
    if not any(line.partition("%")[0].strip() for line in lines):
        return np.zeros(0, header.record)
    entries = np.loadtxt(lines, header.record, comments="%", ndmin=1)
    for name, size in () if header.is_dense else (("row", header.rows), ("column", header.columns)):
        indices = entries[name]
        if (indices != np.floor(indices)).any():
            raise ValueError
        if len(outside := indices[(indices < 1) | (indices > size)]):
            raise _OutsideError(
                f"{name} {outside[0]:.0f} is outside the matrix, whose {name}s count "
                f"from 1 to {size:,}. {_remedy(outside[0])}"
            )
    return entries


def _remedy(index: float) -> str:
    return (
        "Correct the entry, or the size." if index else "If it counts from 0, add 1 to each index."
    )


def _fault(line: str, header: Header) -> str:
    words, names = _mended(line, header).split(), header.parts
    if "," in line:
        return "Write numbers with a point, and put spaces between them."
    if len(words) > len(names):
        return "It has more numbers than the first line says that an entry has."
    if len(words) == len(names) and not header.is_dense and not all(map(str.isdecimal, words[:2])):
        return "Write its row and its column as whole numbers."
    return "Mend it or, if the file is cut off here, copy it again."


def _parsed_with_care(lines: Sequence[str], header: Header, done: int, left: int) -> NDArray[Any]:
    """Mends what Fortran or a spreadsheet wrote, or else finds the first bad line by halving."""
    try:
        entries = _parsed([_mended(line, header) for line in lines], header)
        if len(entries) <= left:
            return entries
        problem = f"an entry more than the {header.count:,} that the size line gives. Correct that."
    except _OutsideError as error:
        problem = str(error)
    except ValueError:
        fields = ", ".join(header.parts)
        problem = (
            f'"{lines[0].strip()[:60]}" is not an entry ({fields}). {_fault(lines[0], header)}'
        )
    if len(lines) == 1:
        raise _LineError(done + 1, problem)
    half = len(lines) // 2
    first = _parsed_with_care(lines[:half], header, done, left)
    return np.append(first, _parsed_with_care(lines[half:], header, done + half, left - len(first)))


def _assembled(entries: NDArray[Any], header: Header) -> Any:
    values = np.ones(len(entries)) if header.is_pattern else entries["value"]
    is_skew = header.symmetry == "skew-symmetric"
    if not header.is_dense:
        rows, columns = ((entries[name] - 1).astype(np.int32) for name in ("row", "column"))
    else:  # Column by column; of a symmetric one, the lower triangle.
        (places,) = np.nonzero(values)
        if header.symmetry == "general":
            columns, rows = np.divmod(places, max(header.rows, 1))
        else:
            columns, rows = (side[places] for side in np.triu_indices(header.rows, int(is_skew)))
        values = values[places]
    if header.symmetry != "general":
        off = rows != columns
        rows, columns = np.append(rows, columns[off]), np.append(columns, rows[off])
        values = np.append(values, -values[off] if is_skew else values[off])
    return sparse.coo_array((values, (rows, columns)), (header.rows, header.columns)).tocsr()
