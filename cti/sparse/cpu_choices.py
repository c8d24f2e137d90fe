"""The parameters of the C kernels."""

from collections.abc import Sequence

from cti.sparse.choices import Choices, Lists, within
from cti.sparse.layout import Layout
from cti.tuner.problem import Settings

PIECE = 32768
"""As in kernels/cpu.h."""
FEWEST_SHARED = 200_000
"""Entries, below which starting threads costs more than they gain."""
SHORT_ROW = 24


class CpuChoices(Choices):
    plain = {  # noqa: RUF012
        "FORMAT": "csr",
        "INDEX_BITS": 32,
        "RUN": 1,
        "MIRRORED": 0,
        "THREADS": 1,
        "ROWS": 8,
        "UNROLL": 1,
        "PREFETCH": 0,
        "STREAM": 0,
    }
    optional = ("INDEX_BITS", "MIRRORED")

    def lists(self, format: str) -> Lists:
        common = {"THREADS": self._threads, "PREFETCH": (0, 256, 2048), "STREAM": (0, 1)}
        if format == "dia":
            return common | {"ROWS": (16, 64, 256, 1024, 4096), "UNROLL": self._unrollings}
        return common | ({"UNROLL": (1, 2, 4)} if format in ("csr", "merge") else {"ROWS": (8, 16)})

    def allows(self, one: Settings) -> bool:
        return bool(one["PREFETCH"] or not one["STREAM"])

    def guesses(self, format: str) -> Sequence[Settings]:
        if format == "dia":
            own = {"UNROLL": self._unrollings[-1]}
            # Few diagonals are best read side by side, and many in long stretches.
            rows = within(self.survey.rows / 64, (64, 256, 1024, 4096))
            found = [own | {"ROWS": rows}, own | {"ROWS": 16, "PREFETCH": 256}]
        elif format in ("csr", "merge"):
            found = [{"UNROLL": 1 if self.survey.mean_row < SHORT_ROW else 4}]
        else:
            found = [{"ROWS": 8}]
        threads = self._threads[-1]
        return [one | {"THREADS": threads} for one in found] + found[:1] * (threads > 1)

    def contends(self, layout: Layout) -> bool:
        """A CPU follows few streams at once, and plain ELL has two for each entry of a row."""
        return layout.format not in ("ell", "ellr") and (
            layout.format == "csr" or super().contends(layout)
        )

    def piece(self, one: Settings) -> int:
        return {"merge": PIECE, "sell": int(one["ROWS"])}.get(str(one["FORMAT"]), 0)

    @property
    def _threads(self) -> Sequence[int]:
        most = self.machine.threads if self.survey.nonzeros >= FEWEST_SHARED else 1
        return sorted({1, max(most // 2, 1), most})

    @property
    def _unrollings(self) -> Sequence[int]:
        width = self.survey.offsets.size
        return [n for n in range(1, 10) if n <= width and (width % n == 0 or n in (4, 8))]
