"""The parameters of the CUDA kernels."""

from collections.abc import Sequence

from cti.codelet.space import Configuration
from cti.sparse.choices import Choices, Lists, within
from cti.sparse.layout import Layout
from cti.tuner.problem import Settings

WARP = 32
BLOCKS, LANES = (128, 256, 512), (1, 2, 4, 8, 16, 32)
MAX_COMPILED_DIAGONALS = 64
FEWEST_LOADS, MAX_LOADS = 4, 20
"""Of values, that a thread has under way."""
LONGEST_SHARE, SHARES = 2048, 2000
"""A thread's share of a row may be so long, or one in so many of all entries."""


class GpuChoices(Choices):
    plain = {  # noqa: RUF012
        "FORMAT": "csr",
        "INDEX_BITS": 32,
        "RUN": 1,
        "MIRRORED": 0,
        "BLOCK": 256,
        "ROWS": 1,
        "LANES": 1,
        "UNROLL": 1,
        "PREFETCH": 0,
        "STREAM": 0,
        "OFFSETS": "in_global",
    }
    optional = ("MIRRORED",)

    def lists(self, format: str) -> Lists:
        common = {"BLOCK": BLOCKS, "STREAM": (0, 1)}
        if format == "merge":
            return common | {"LANES": (WARP, *BLOCKS), "UNROLL": (4, 6, 8, 12, 16)}
        if format == "csr":
            usual = self._csr_lanes()
            near = [lanes for lanes in LANES if usual / 2 <= lanes <= usual * 4]
            return common | {"LANES": near, "UNROLL": (1, 2, 4, 8)}
        usual = self._lanes(format, 2)
        near = [lanes for lanes in LANES[:-1] if usual / 4 <= lanes <= usual * 2]
        own = common | {"ROWS": (1, 2, 4), "LANES": near, "PREFETCH": (0, 1)}
        offsets = {"OFFSETS": ("in_global", "in_shared", "compiled")} if format == "dia" else {}
        return own | offsets | {"UNROLL": self._unrollings(format)}

    def allows(self, one: Settings) -> bool:
        block, lanes, unroll = int(one["BLOCK"]), int(one["LANES"]), int(one["UNROLL"])
        if one["FORMAT"] in ("merge", "csr"):
            return lanes <= WARP or (lanes == block and block * unroll <= 4096)
        width, loads = self._width(str(one["FORMAT"])), unroll * int(one["ROWS"]) * int(one["RUN"])
        if one["OFFSETS"] == "compiled" and (lanes > 1 or width > MAX_COMPILED_DIAGONALS):
            return False
        if block > 256 and loads > FEWEST_LOADS * 2 and one["PREFETCH"]:  # Registers run out.
            return False
        is_shared_out = lanes * WARP <= block and (lanes == 1 or lanes * unroll <= width)
        has_more = lanes * unroll < width or not one["PREFETCH"]
        return is_shared_out and has_more and min(FEWEST_LOADS, width) <= loads <= MAX_LOADS

    def objection(self, one: Settings) -> str | None:
        longest, limit = self.survey.longest_row, max(LONGEST_SHARE, self.survey.nonzeros / SHARES)
        if self.is_skewed and one["FORMAT"] != "merge" and longest / int(one["LANES"]) > limit:
            return super().objection(one) or f"all would wait for a row of {longest:,} entries"
        return super().objection(one)

    def guesses(self, format: str) -> Sequence[Settings]:
        if format == "merge":
            return [{"BLOCK": 512, "LANES": 512, "UNROLL": 8, "STREAM": 1}]
        if format == "csr":
            return [{"BLOCK": 512, "LANES": self._csr_lanes(), "UNROLL": 4, "STREAM": 1}]
        survey, rows = self.survey, 8 // self.survey.dtype.itemsize
        if format != "dia":
            shapes = ((1, 9), (2, 9)) if survey.run > 1 else ((2, 16), (4, 16))
            return [self._team(format, *shape) for shape in shapes[: 1 + (format == "ellr")]]
        guess = self._team(format, rows, 9 * rows) | {"OFFSETS": "compiled"}
        if guess["LANES"] != 1 or self._width(format) > MAX_COMPILED_DIAGONALS / 2:
            guess = self._team(format, 2 * rows, 8 * rows) | {"OFFSETS": "in_shared"}
        # A mirrored value is read twice, and has to stay in the cache for that.
        return [guess | {"STREAM": 0}, guess | {"MIRRORED": 0}] if survey.is_symmetric else [guess]

    def piece(self, one: Settings) -> int:
        if one["FORMAT"] == "merge":
            return max(int(one["LANES"]), WARP) * int(one["UNROLL"])
        return WARP * int(one["ROWS"]) if one["FORMAT"] == "sell" else 0

    def constraints(self, layout: Layout) -> Sequence[str]:
        if layout.format == "merge":
            return [f"LANES in ({WARP}, BLOCK)", f"LANES * UNROLL == {layout.piece}"]
        teams = [f"LANES * {WARP} <= BLOCK", 'LANES == 1 or OFFSETS != "compiled"']
        return () if layout.format == "csr" else teams

    def _width(self, format: str) -> int:
        survey = self.survey
        return survey.offsets.size if format == "dia" else survey.longest_row // survey.run

    def _unrollings(self, format: str) -> Sequence[int]:
        """With those that leave no remainder, as 3 and 9 do for 27 points."""
        width = self._width(format)
        return [n for n in range(1, 10) if n <= width and (width % n == 0 or n in (2, 4, 8))]

    def _team(self, format: str, rows: int, loads: int) -> Configuration:
        lanes, width = self._lanes(format, rows), self._width(format)
        each = rows * (1 if format == "dia" else self.survey.run)
        fitting = (u for u in self._unrollings(format) if u * each <= loads and u * lanes <= width)
        shape = {"BLOCK": max(256, WARP * lanes), "ROWS": rows, "LANES": lanes}
        return {**shape, "UNROLL": max(fitting, default=1), "STREAM": 1}

    def _lanes(self, format: str, rows: int) -> int:
        """Enough to fill the GPU, while each has some work."""
        wanted = min(rows * self.machine.threads / self.survey.rows, self._width(format) / 16)
        return within(wanted, LANES[:-1])

    def _csr_lanes(self) -> int:
        return within((self.survey.mean_row * 2) ** 0.5, LANES)
